//! The ops of an exported network. Each is written as MLIR, and computed at once in `f64`.

use itertools::Itertools;
use ndarray::{ArrayD, Axis, Dimension, IxDyn, Slice};

#[derive(Clone)]
pub struct Tensor {
    pub name: String,
    pub element: &'static str,
    pub values: ArrayD<f64>,
}

impl Tensor {
    pub fn shape(&self) -> Vec<usize> {
        self.values.shape().to_vec()
    }

    pub fn ty(&self) -> String {
        tensor_type(self.values.shape(), self.element)
    }
}

fn tensor_type(shape: &[usize], element: &str) -> String {
    format!("tensor<{}{element}>", shape.iter().map(|size| format!("{size}x")).join(""))
}

/// `ins(...)` or `outs(...)`, without the keyword.
fn listed(tensors: &[&Tensor]) -> String {
    format!(
        "({} : {})",
        tensors.iter().map(|it| &it.name).join(", "),
        tensors.iter().map(|it| it.ty()).join(", ")
    )
}

/// The map by which loops over `whole` read an operand. A dimension of one element is broadcast.
fn broadcasting_map(whole: &[usize], own: &[usize]) -> String {
    let index = |dim: usize| if own[dim] == whole[dim] { format!("d{dim}") } else { "0".into() };
    let loops = (0..whole.len()).map(|dim| format!("d{dim}")).join(", ");
    format!("affine_map<({loops}) -> ({})>", (0..own.len()).map(index).join(", "))
}

#[derive(Clone, Copy)]
pub struct Window {
    pub stride: usize,
    pub dilation: usize,
}

impl Window {
    fn outputs(self, size: usize, taps: usize) -> usize {
        (size - (taps - 1) * self.dilation - 1) / self.stride + 1
    }

    fn attributes(self) -> String {
        format!(
            "{{dilations = dense<{}> : vector<2xi64>, strides = dense<{}> : vector<2xi64>}}",
            self.dilation, self.stride
        )
    }
}

#[derive(Default)]
pub struct Builder {
    pub arguments: Vec<Tensor>,
    lines: Vec<String>,
}

impl Builder {
    pub fn module(&self, results: &[Tensor]) -> String {
        let arguments = self.arguments.iter().map(|it| format!("{}: {}", it.name, it.ty())).join(", ");
        let (names, types) =
            (results.iter().map(|it| &it.name).join(", "), results.iter().map(Tensor::ty).join(", "));
        format!(
            "func.func @main({arguments}) -> ({types}) {{\n{}\nreturn {names} : {types}\n}}\n",
            self.lines.join("\n")
        )
    }

    /// Adds a line that defines a value, and gives its name.
    pub fn line(&mut self, op: impl AsRef<str>) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = {}", op.as_ref()));
        name
    }

    /// `op` ends where the result's type belongs.
    fn op(&mut self, op: String, element: &'static str, values: ArrayD<f64>) -> Tensor {
        Tensor { name: self.line(op + &tensor_type(values.shape(), element)), element, values }
    }

    pub fn argument(&mut self, element: &'static str, values: ArrayD<f64>) -> Tensor {
        self.arguments.push(Tensor { name: format!("%a{}", self.arguments.len()), element, values });
        self.arguments[self.arguments.len() - 1].clone()
    }

    pub fn constant(&mut self, element: &'static str, values: ArrayD<f64>) -> Tensor {
        let digits = bytes(&values, element).into_iter().map(|byte| format!("{byte:02X}")).join("");
        self.op(format!("arith.constant dense<\"0x{digits}\"> : "), element, values)
    }

    pub fn empty(&mut self, element: &'static str, shape: &[usize]) -> Tensor {
        self.op("tensor.empty() : ".into(), element, ArrayD::from_elem(shape, f64::NAN))
    }

    fn number(&mut self, element: &str, value: f64) -> String {
        match element {
            "f32" => self.line(format!("arith.constant {:#010x} : f32", (value as f32).to_bits())),
            _ => self.line(format!("arith.constant {value} : {element}")),
        }
    }

    pub fn filled(&mut self, element: &'static str, shape: &[usize], value: f64) -> Tensor {
        let (number, empty) = (self.number(element, value), self.empty(element, shape));
        let op = format!("linalg.fill ins({number} : {element}) outs{} -> ", listed(&[&empty]));
        self.op(op, element, ArrayD::from_elem(shape, value))
    }

    /// `body` takes `%x0`, `%x1` and so on, and `%so_far`, to `%y`. Loops that `output` lacks reduce.
    fn generic(&mut self, inputs: &[&Tensor], output: &Tensor, body: &str, values: ArrayD<f64>) -> Tensor {
        let whole =
            (0..output.values.ndim()).map(|dim| inputs.iter().map(|it| it.shape()[dim]).max().unwrap());
        let (whole, element) = (whole.collect_vec(), output.element);
        let maps = inputs.iter().chain([&output]).map(|it| broadcasting_map(&whole, &it.shape())).join(", ");
        let kinds = whole
            .iter()
            .zip(output.shape())
            .map(|(&a, b)| if a == b { "\"parallel\"" } else { "\"reduction\"" });
        let scalars =
            inputs.iter().enumerate().map(|(place, it)| format!("%x{place}: {}, ", it.element)).join("");
        let op = format!(
            "linalg.generic {{indexing_maps = [{maps}], iterator_types = [{}]}} ins{} outs{} {{\n\
             ^bb0({scalars}%so_far: {element}):\n  {}\n  linalg.yield %y : {element}\n}} -> ",
            kinds.format(", "),
            listed(inputs),
            listed(&[output]),
            body.replace("; ", "\n  "),
        );
        self.op(op, element, values)
    }

    /// The first input has the shape of the result.
    pub fn map(
        &mut self,
        inputs: &[&Tensor],
        element: &'static str,
        body: &str,
        meaning: impl Fn(&[f64]) -> f64,
    ) -> Tensor {
        let shape = inputs[0].shape();
        let views = inputs.iter().map(|input| input.values.broadcast(&shape[..]).unwrap()).collect_vec();
        let values = ArrayD::from_shape_fn(&shape[..], |at| {
            meaning(&views.iter().map(|view| view[&at]).collect_vec())
        });
        let empty = self.empty(element, &shape);
        self.generic(inputs, &empty, body, values)
    }

    /// The dimensions stay, with one element each.
    pub fn reduce(
        &mut self,
        input: &Tensor,
        dims: &[usize],
        op: &str,
        (first, join): (f64, fn(f64, f64) -> f64),
    ) -> Tensor {
        let values = dims.iter().fold(input.values.clone(), |values, &dim| {
            values.fold_axis(Axis(dim), first, |&a, &b| join(a, b)).insert_axis(Axis(dim))
        });
        let start = self.filled("f32", values.shape(), first);
        self.generic(&[input], &start, &format!("%y = {op} %x0, %so_far : f32"), values)
    }

    pub fn reshape(&mut self, input: &Tensor, shape: &[usize]) -> Tensor {
        let list = tensor_type(&[shape.len()], "i64");
        let sizes = self.line(format!("arith.constant dense<{shape:?}> : {list}"));
        let values = input.values.to_shape(shape).unwrap().into_owned();
        self.op(
            format!("tensor.reshape {}({sizes}) : ({}, {list}) -> ", input.name, input.ty()),
            input.element,
            values,
        )
    }

    pub fn transpose(&mut self, input: &Tensor, order: &[usize]) -> Tensor {
        let values = input.values.clone().permuted_axes(order);
        let empty = self.empty(input.element, values.shape());
        let op = format!(
            "linalg.transpose ins{} outs{} permutation = {order:?}",
            listed(&[input]),
            listed(&[&empty])
        );
        Tensor { name: self.line(op), element: input.element, values }
    }

    /// Adds `width` elements on each side of the last two of four dimensions.
    pub fn pad(&mut self, input: &Tensor, width: usize, value: f64) -> Tensor {
        let (widths, number) = ([0, 0, width, width], self.number("f32", value));
        let shape = input.shape().iter().zip(widths).map(|(size, width)| size + 2 * width).collect_vec();
        let mut values = ArrayD::from_elem(shape, value);
        let inside =
            |it: ndarray::AxisDescription| Slice::from(widths[it.axis.0]..it.len - widths[it.axis.0]);
        values.slice_each_axis_mut(inside).assign(&input.values);
        let op = format!(
            "tensor.pad {} low{widths:?} high{widths:?} {{\n^bb0(%i: index, %j: index, %k: index, %l: index):\n  \
             tensor.yield {number} : f32\n}} : {} to ",
            input.name,
            input.ty(),
        );
        self.op(op, "f32", values)
    }

    /// The offsets, sizes and steps of a slice along one dimension of an array that is otherwise like `part`.
    fn slice_lists(part: &[usize], dim: usize, first: usize, step: usize) -> String {
        let list = |own, others| (0..part.len()).map(|it| if it == dim { own } else { others }).collect_vec();
        format!("{:?} {part:?} {:?}", list(first, 0), list(step, 1))
    }

    pub fn slice(&mut self, input: &Tensor, dim: usize, first: usize, step: usize) -> Tensor {
        let values =
            input.values.slice_axis(Axis(dim), Slice::from(first..).step_by(step as isize)).to_owned();
        let lists = Self::slice_lists(values.shape(), dim, first, step);
        self.op(
            format!("tensor.extract_slice {}{lists} : {} to ", input.name, input.ty()),
            input.element,
            values,
        )
    }

    pub fn update(&mut self, whole: &Tensor, part: &Tensor, dim: usize, first: usize, step: usize) -> Tensor {
        let (mut values, end) = (whole.values.clone(), first + (part.shape()[dim] - 1) * step + 1);
        values.slice_axis_mut(Axis(dim), Slice::from(first..end).step_by(step as isize)).assign(&part.values);
        let lists = Self::slice_lists(&part.shape(), dim, first, step);
        let op =
            format!("tensor.insert_slice {} into {}{lists} : {} into ", part.name, whole.name, part.ty());
        self.op(op, whole.element, values)
    }

    pub fn concatenate(&mut self, parts: &[Tensor], dim: usize) -> Tensor {
        let values =
            ndarray::concatenate(Axis(dim), &parts.iter().map(|it| it.values.view()).collect_vec()).unwrap();
        let (names, types) =
            (parts.iter().map(|it| &it.name).join(", "), parts.iter().map(Tensor::ty).join(", "));
        self.op(format!("tensor.concat dim({dim}) {names} : ({types}) -> "), "f32", values)
    }

    pub fn named(&mut self, op: &str, inputs: [&Tensor; 2], start: &Tensor, values: ArrayD<f64>) -> Tensor {
        self.op(
            format!("linalg.{op} ins{} outs{} -> ", listed(&inputs), listed(&[start])),
            start.element,
            values,
        )
    }

    pub fn batch_matmul(&mut self, a: &Tensor, b: &Tensor, element: &'static str) -> Tensor {
        let shape = [a.shape()[0], a.shape()[1], b.shape()[2]];
        let terms = 0..a.shape()[2];
        let sum = |at: IxDyn| {
            terms.clone().map(|k| a.values[[at[0], at[1], k]] * b.values[[at[0], k, at[2]]]).sum()
        };
        let zeros = self.filled(element, &shape, 0.0);
        self.named("batch_matmul", [a, b], &zeros, ArrayD::from_shape_fn(&shape[..], sum))
    }

    /// The image is by batch, channel, row and column, and the weights by group, filter, channel, row and column.
    /// They take the shapes that the named op for such groups expects.
    pub fn convolve(
        &mut self,
        image: &Tensor,
        weights: &Tensor,
        window: Window,
        is_channels_last: bool,
    ) -> Tensor {
        let ([batch, _, rows, columns], [groups, filters, channels, taps, _]) =
            (image.shape().try_into().unwrap(), weights.shape().try_into().unwrap());
        let [height, width] = [rows, columns].map(|size| window.outputs(size, taps));
        let [x, w] = [image, weights].map(|it| it.values.iter().copied().collect_vec());
        let values = ArrayD::from_shape_fn(IxDyn(&[batch, groups * filters, height, width]), |at| {
            let [n, f, i, j] = at.slice().try_into().unwrap();
            let term = |(place, weight): (usize, &f64)| {
                let channel = (n * groups + f / filters) * channels + place / taps / taps;
                let [row, column] = [(i, place / taps), (j, place)]
                    .map(|it| it.0 * window.stride + it.1 % taps * window.dilation);
                weight * x[(channel * rows + row) * columns + column]
            };
            w.chunks(channels * taps * taps).nth(f).unwrap().iter().enumerate().map(term).sum()
        });
        let apply = |this: &mut Self, op: &str, inputs, values: ArrayD<f64>| {
            let zeros = this.filled("f32", values.shape(), 0.0);
            this.named(&format!("{op} {}", window.attributes()), inputs, &zeros, values)
        };
        if (filters, channels) == (1, 1) {
            let weights = self.reshape(weights, &[groups, taps, taps]);
            return apply(self, "depthwise_conv_2d_nchw_chw", [image, &weights], values);
        }
        if groups > 1 {
            let image = self.reshape(image, &[batch, groups, channels, rows, columns]);
            let grouped =
                values.to_shape(IxDyn(&[batch, groups, filters, height, width])).unwrap().into_owned();
            let result = apply(self, "conv_2d_ngchw_gfchw", [&image, weights], grouped);
            return self.reshape(&result, values.shape());
        }
        let weights = self.reshape(weights, &[filters, channels, taps, taps]);
        if !is_channels_last {
            return apply(self, "conv_2d_nchw_fchw", [image, &weights], values);
        }
        let (image, weights) =
            (self.transpose(image, &[0, 2, 3, 1]), self.transpose(&weights, &[2, 3, 1, 0]));
        let result =
            apply(self, "conv_2d_nhwc_hwcf", [&image, &weights], values.permuted_axes(IxDyn(&[0, 2, 3, 1])));
        self.transpose(&result, &[0, 3, 1, 2])
    }

    pub fn pool(&mut self, image: &Tensor, taps: usize, window: Window) -> Tensor {
        let mut shape = image.shape();
        shape[2..].iter_mut().for_each(|size| *size = window.outputs(*size, taps));
        let values = ArrayD::from_shape_fn(&shape[..], |at| {
            let [rows, columns] = [2, 3].map(|dim| {
                (0..taps).map(|tap| at[dim] * window.stride + tap * window.dilation).collect_vec()
            });
            rows.iter()
                .cartesian_product(&columns)
                .map(|(&i, &j)| image.values[[at[0], at[1], i, j]])
                .fold(f64::MIN, f64::max)
        });
        let (start, form) = (self.filled("f32", &shape, f64::NEG_INFINITY), self.empty("f32", &[taps, taps]));
        self.named(&format!("pooling_nchw_max {}", window.attributes()), [image, &form], &start, values)
    }
}

pub fn bytes(values: &ArrayD<f64>, element: &str) -> Vec<u8> {
    match element {
        "f32" => values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect(),
        _ => values.iter().map(|&value| value as i8 as u8).collect(),
    }
}
