//! Gradients through the Rust interface. The Python tests set them against finite differences.

use ndarray::{Array1, arr0, array};
use rlinalg::{ArgumentType, ArrayType, Element, Library, Role};

#[test]
fn a_gradient_keeps_the_attributes_of_its_op() {
    let pool = Library::standard().op("pooling_nwc_max").unwrap().attribute("strides", 2);
    assert_eq!(pool.differentiable_inputs().unwrap(), ["I"]);
    let gradient = pool.gradient(&["I"]).unwrap();
    assert_eq!(gradient.roles().unwrap(), [Role::Input(0), Role::Input(1), Role::Cotangent(0)]);
    let (signal, window) = (array![[[1.0], [5.0], [2.0], [2.0], [9.0]]], array![0.0, 0.0]);
    let seed = array![[[1.0], [10.0]]];
    let results = gradient.call([signal.view().into(), window.view().into(), seed.view().into()]).unwrap();
    assert_eq!(results[0].as_slice::<f64>().unwrap(), [0.0, 1.0, 5.0, 5.0, 0.0]);
}

#[test]
fn a_batch_of_gradients_keeps_the_types_and_the_functions_of_one() {
    let op = Library::standard().op("elemwise_binary").unwrap().attribute("fun", "mul");
    let gradient = op.gradient(&["lhs", "rhs"]).unwrap();
    let batch = gradient.batched(&[false, true, true]).unwrap();
    let (lhs, rhs, seeds) =
        (array![1.0f32, 2.0], array![3.0, 4.0, 5.0], array![[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]);
    let results = batch.call([lhs.view().into(), rhs.view().into(), seeds.view().into()]).unwrap();
    assert_eq!(results[0].as_slice::<f32>().unwrap(), [3.0, 0.0, 0.0, 4.0, 5.0, 5.0]);
    assert_eq!(results[1].as_slice::<f64>().unwrap(), [1.0, 2.0, 3.0]);

    let ty = |shape: &[usize]| ArgumentType::Array(ArrayType { dtype: f64::DTYPE, shape: shape.into() });
    let error = batch.infer(&[ty(&[2]), ty(&[3]), ty(&[4, 2])]).unwrap_err().to_string();
    assert!(error.contains("operand 'grad_O' of 'elemwise_binary_grad' lacks the batch's axis"), "{error}");
}

#[test]
fn a_start_that_would_change_the_gradient_is_refused() {
    let library = Library::standard();
    assert!(library.op("dot").unwrap().init("C", 1.0).gradient(&["A"]).is_ok());
    let error =
        library.op("pooling_nwc_max").unwrap().init("O", 0.0).gradient(&["I"]).unwrap_err().to_string();
    assert!(error.contains("'pooling_nwc_max' has no gradient when 'O' is given a start"), "{error}");
}

#[test]
fn a_dynamic_kernel_serves_sizes_for_which_the_gradient_has_another_form() {
    let gradient = Library::standard().op("dot").unwrap().dynamic(true).gradient(&["A"]).unwrap();
    let (empty, full, seed) = (Array1::<f64>::zeros(0), array![3.0, 4.0], arr0(10.0));
    let kernel = gradient.compile([empty.view().into(), empty.view().into(), seed.view().into()]).unwrap();
    let results = kernel.call([full.view().into(), full.view().into(), seed.view().into()]).unwrap();
    assert_eq!(results[0].as_slice::<f64>().unwrap(), [30.0, 40.0]);
}
