//! Draws a network, layer by layer, in the forms that exporters write. Each layer takes an image to another, whose
//! values are again of about one.

use super::builder::{Builder, Tensor, Window};
use crate::property::choices::Choices;
use ndarray::ArrayD;

const SUM: (f64, fn(f64, f64) -> f64) = (0.0, |a, b| a + b);
const MAXIMUM: (f64, fn(f64, f64) -> f64) = (f64::NEG_INFINITY, f64::max);

pub struct Network<'a> {
    pub builder: Builder,
    choices: &'a mut Choices,
    /// The state of the numbers that fill its arrays. They are no choices, so that tapes stay short.
    noise: u32,
    /// What the layers so far gave.
    earlier: Vec<Tensor>,
}

impl<'a> Network<'a> {
    /// The network, and its results.
    pub fn draw(choices: &'a mut Choices) -> (Builder, Vec<Tensor>) {
        let mut network = Self { builder: Builder::default(), choices, noise: 1, earlier: Vec::new() };
        let shape = [
            network.choices.pick(&[1, 1, 2]),
            network.channels(),
            network.choices.between(3, 15),
            network.choices.between(3, 15),
        ];
        let values = network.between(&shape, -1.0, 1.0);
        let mut image = network.builder.argument("f32", values);
        for _ in 0..network.choices.between(1, 7) {
            network.earlier.push(image.clone());
            image = network.layer(&image);
        }
        let second = network.earlier[1..].last().cloned().filter(|_| network.choices.percent(20));
        (network.builder, [image].into_iter().chain(second).collect())
    }

    fn layer(&mut self, x: &Tensor) -> Tensor {
        type Layer<'a> = fn(&mut Network<'a>, &Tensor) -> Tensor;
        let layers: [(u32, Layer); 12] = [
            (12, Self::convolution),
            (2, Self::norm),
            (2, Self::pool),
            (3, Self::residual),
            (3, Self::concatenation),
            (2, Self::dense_block),
            (2, Self::gate),
            (2, Self::shuffle),
            (2, Self::slice_update),
            (2, Self::attention),
            (2, Self::quantized_product),
            (1, Self::scaled_by_its_range),
        ];
        self.choices.weighted(&layers)(self, x)
    }

    fn channels(&mut self) -> usize {
        self.choices.pick(&[32, 3, 8, 12, 24, 40, 48, 64])
    }

    fn between(&mut self, shape: &[usize], low: f64, high: f64) -> ArrayD<f64> {
        ArrayD::from_shape_simple_fn(shape, || {
            self.noise = self.noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            ((low + (high - low) * f64::from(self.noise) / 2f64.powi(32)) as f32).into()
        })
    }

    /// Mostly a constant. Under `torch.compile` it is an argument.
    fn parameter(&mut self, shape: &[usize], low: f64, high: f64) -> Tensor {
        let values = self.between(shape, low, high);
        if self.choices.percent(8) {
            self.builder.argument("f32", values)
        } else {
            self.builder.constant("f32", values)
        }
    }

    fn binary(&mut self, op: &str, a: &Tensor, b: &Tensor) -> Tensor {
        self.builder.map(&[a, b], "f32", &format!("%y = arith.{op} %x0, %x1 : f32"), |x| match op {
            "addf" => x[0] + x[1],
            "subf" => x[0] - x[1],
            "mulf" => x[0] * x[1],
            _ => x[0] / x[1],
        })
    }

    fn convolution(&mut self, x: &Tensor) -> Tensor {
        let (channels, filters) = (x.shape()[1], self.channels());
        let groups = Some(self.choices.pick(&[1, 1, 1, channels, 2, 4]))
            .filter(|groups| channels % groups == 0)
            .unwrap_or(1);
        let (taps, each) =
            (self.choices.pick(&[3, 3, 3, 1, 1, 5]), if groups == channels { 1 } else { filters });
        let window = Window {
            stride: self.choices.pick(&[1, 1, 1, 2]),
            dilation: self.choices.pick(&[1, 1, 1, 1, 1, 2]),
        };
        let span = (taps - 1) * window.dilation;
        let is_padded =
            span > 0 && (x.shape()[2..].iter().any(|&size| size <= span) || !self.choices.percent(20));
        let x = if is_padded { self.builder.pad(x, span / 2, 0.0) } else { x.clone() };
        let largest = (3.0 / (channels / groups * taps * taps) as f64).sqrt();
        let weights = self.parameter(
            &[groups, each.min(64 / groups).max(1), channels / groups, taps, taps],
            -largest,
            largest,
        );
        let y = self.builder.convolve(&x, &weights, window, self.choices.percent(15));
        let y = if self.choices.percent(70) { self.norm(&y) } else { y };
        match self.choices.percent(60) {
            true => self.builder.map(
                &[&y],
                "f32",
                "%z = arith.constant -0.25 : f32; %y = arith.maximumf %x0, %z : f32",
                |x| x[0].max(-0.25),
            ),
            false => y,
        }
    }

    fn norm(&mut self, x: &Tensor) -> Tensor {
        let shape = [1, x.shape()[1], 1, 1];
        let [mean, variance, scale, bias] = [(-0.5, 0.5), (0.5, 2.0), (-1.5, 1.5), (-0.5, 0.5)]
            .map(|(low, high)| self.parameter(&shape, low, high));
        let deviation = self.builder.map(&[&variance], "f32", "%y = math.sqrt %x0 : f32", |x| x[0].sqrt());
        let centred = self.binary("subf", x, &mean);
        let normal = if self.choices.percent(30) {
            self.binary("divf", &centred, &deviation)
        } else {
            let body = "%zero = arith.constant 0.0 : f32; %one = arith.constant 1.0 : f32; \
                        %fits = arith.cmpf one, %x0, %zero : f32; cf.assert %fits, \"zero\"; %y = arith.divf %one, %x0 : f32";
            let reciprocal = self.builder.map(&[&deviation], "f32", body, |x| 1.0 / x[0]);
            self.binary("mulf", &centred, &reciprocal)
        };
        let scaled = self.binary("mulf", &normal, &scale);
        self.binary("addf", &scaled, &bias)
    }

    fn pool(&mut self, x: &Tensor) -> Tensor {
        let padded = self.builder.pad(x, 1, f64::NEG_INFINITY);
        self.builder.pool(
            &padded,
            self.choices.pick(&[3, 2]),
            Window { stride: self.choices.pick(&[1, 2]), dilation: 1 },
        )
    }

    /// An earlier image that has the same sizes in these dimensions, or else `x`.
    fn partner(&mut self, x: &Tensor, dims: &[usize]) -> Tensor {
        let fits = |other: &&Tensor| dims.iter().all(|&dim| other.shape()[dim] == x.shape()[dim]);
        self.earlier.iter().find(fits).unwrap_or(x).clone()
    }

    fn residual(&mut self, x: &Tensor) -> Tensor {
        let other = self.partner(x, &[1, 2, 3]);
        self.binary("addf", x, &other)
    }

    fn concatenation(&mut self, x: &Tensor) -> Tensor {
        let (other, mut shape) = (self.partner(x, &[2, 3]), x.shape());
        if self.choices.percent(70) {
            return self.builder.concatenate(&[other, x.clone()], 1);
        }
        shape[1] += other.shape()[1];
        let empty = self.builder.empty("f32", &shape);
        let half = self.builder.update(&empty, &other, 1, 0, 1);
        self.builder.update(&half, x, 1, other.shape()[1], 1)
    }

    /// Each convolution reads all that came before it.
    fn dense_block(&mut self, x: &Tensor) -> Tensor {
        let (mut parts, mut all) = (vec![x.clone()], x.clone());
        for _ in 0..3 {
            parts.extend(Some(self.convolution(&all)).filter(|new| new.shape()[2..] == x.shape()[2..]));
            all = self.builder.concatenate(&parts, 1);
        }
        all
    }

    fn gate(&mut self, x: &Tensor) -> Tensor {
        let sums = self.builder.reduce(x, &[2, 3], "arith.addf", SUM);
        let body = "%c = arith.constant 0.03125 : f32; %m = arith.mulf %x0, %c : f32; %y = math.cos %m : f32";
        let gate = self.builder.map(&[&sums], "f32", body, |x| (x[0] / 32.0).cos());
        self.binary("mulf", x, &gate)
    }

    fn shuffle(&mut self, x: &Tensor) -> Tensor {
        let [batch, channels, rows, columns] = x.shape().try_into().unwrap();
        let groups =
            [self.choices.pick(&[2, 4]), 3, 1].into_iter().find(|groups| channels % groups == 0).unwrap();
        let grouped = self.builder.reshape(x, &[batch, groups, channels / groups, rows, columns]);
        let shuffled = self.builder.transpose(&grouped, &[0, 2, 1, 3, 4]);
        self.builder.reshape(&shuffled, &x.shape())
    }

    fn slice_update(&mut self, x: &Tensor) -> Tensor {
        let (dim, step) = (self.choices.between(1, 3), self.choices.between(1, 2));
        let first = self.choices.below(x.shape()[dim]);
        let source = self.partner(x, &[1, 2, 3]);
        let part = self.builder.slice(&source, dim, first, step);
        let part = self.builder.map(&[&part], "f32", "%y = math.tanh %x0 : f32", |x| x[0].tanh());
        let negated = self.builder.map(&[x], "f32", "%y = arith.negf %x0 : f32", |x| -x[0]);
        self.builder.update(if self.choices.percent(50) { x } else { &negated }, &part, dim, first, step)
    }

    /// The pixels are the tokens, and each head has some of the channels.
    fn attention(&mut self, x: &Tensor) -> Tensor {
        let [batch, channels, rows, columns] = x.shape().try_into().unwrap();
        let heads = [self.choices.pick(&[4, 2]), 1].into_iter().find(|heads| channels % heads == 0).unwrap();
        let tokens = rows * columns;
        let bounded = self.builder.map(&[x], "f32", "%y = math.tanh %x0 : f32", |x| x[0].tanh());
        let keys = self.builder.reshape(&bounded, &[batch * heads, channels / heads, tokens]);
        let queries = self.builder.transpose(&keys, &[0, 2, 1]);
        let scores = self.builder.batch_matmul(&queries, &keys, "f32");
        let shapes = [vec![batch, heads, tokens, tokens], vec![batch * heads * tokens, tokens]];
        let scores = self.builder.reshape(&scores, &shapes[self.choices.below(2)]);
        let last = [scores.values.ndim() - 1];
        let largest = self.builder.reduce(&scores, &last, "arith.maximumf", MAXIMUM);
        let shifted = self.binary("subf", &scores, &largest);
        let powers = self.builder.map(&[&shifted], "f32", "%y = math.exp %x0 : f32", |x| x[0].exp());
        let total = self.builder.reduce(&powers, &last, "arith.addf", SUM);
        let shares = self.binary("divf", &powers, &total);
        let shares = self.builder.reshape(&shares, &[batch * heads, tokens, tokens]);
        let mixed = self.builder.batch_matmul(&shares, &queries, "f32");
        let mixed = self.builder.transpose(&mixed, &[0, 2, 1]);
        self.builder.reshape(&mixed, &x.shape())
    }

    /// Bytes less a zero point, widened.
    fn dequantized(&mut self, bytes: &Tensor, zero: &Tensor) -> Tensor {
        let is_signed = self.choices.percent(50);
        let widen = if is_signed { "arith.extsi" } else { "arith.extui" };
        let body = format!(
            "%a = {widen} %x0 : i8 to i32; %b = {widen} %x1 : i8 to i32; %y = arith.subi %a, %b : i32"
        );
        let value = |byte: f64| if is_signed { byte } else { byte.rem_euclid(256.0) };
        self.builder.map(&[bytes, zero], "i32", &body, |x| value(x[0]) - value(x[1]))
    }

    /// Its factors do not come from the image, which would have to be rounded.
    fn quantized_product(&mut self, x: &Tensor) -> Tensor {
        let [batch, channels, rows, columns] = x.shape().try_into().unwrap();
        let terms = self.choices.pick(&[16, 9, 2, 70]);
        let [a, a_zero, b, b_zero] =
            [[batch, channels, terms], [1; 3], [batch, terms, rows * columns], [1, 1, rows * columns]]
                .map(|shape| self.between(&shape, -128.0, 127.99).floor());
        let [a, a_zero] = [a, a_zero].map(|values| self.builder.argument("i8", values));
        let [b, b_zero] = [b, b_zero].map(|values| self.builder.constant("i8", values));
        let (a, b, wide) = (
            self.dequantized(&a, &a_zero),
            self.dequantized(&b, &b_zero),
            self.choices.pick(&["i64", "i32"]),
        );
        let sums = self.builder.batch_matmul(&a, &b, wide);
        let sums = self.builder.reshape(&sums, &x.shape());
        let body = format!(
            "%f = arith.sitofp %x0 : {wide} to f32; %c = arith.constant 262144.0 : f32; %y = arith.divf %f, %c : f32"
        );
        let scaled = self.builder.map(&[&sums], "f32", &body, |x| x[0] / 262_144.0);
        self.binary("addf", x, &scaled)
    }

    /// The maximum leaves its tensor as a scalar, which a later body captures.
    fn scaled_by_its_range(&mut self, x: &Tensor) -> Tensor {
        let body =
            "%m = math.absf %x0 : f32; %one = arith.constant 1.0 : f32; %y = arith.addf %m, %one : f32";
        let sizes = self.builder.map(&[x], "f32", body, |x| x[0].abs() + 1.0);
        let largest = self.builder.reduce(&sizes, &[0, 1, 2, 3], "arith.maximumf", MAXIMUM);
        let zero = self.builder.line("arith.constant 0 : index");
        let scalar = self.builder.line(format!(
            "tensor.extract {}[{zero}, {zero}, {zero}, {zero}] : {}",
            largest.name,
            largest.ty()
        ));
        let divisor = largest.values.sum();
        self.builder.map(&[x], "f32", &format!("%y = arith.divf %x0, {scalar} : f32"), |x| x[0] / divisor)
    }
}
