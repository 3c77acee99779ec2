//! MLIR's types as element types and shapes.
//!
//! Each `unsafe` block calls an accessor on a type whose kind has just been tested.

use crate::scalar::{ElementType, FloatType};
use melior::ir::{
    Type, TypeLike,
    r#type::{FunctionType, MemRefType, RankedTensorType},
};
use mlir_sys as sys;

/// The type as an element type, if it is a scalar that arrays can hold.
pub fn scalar_type(ty: Type) -> Option<ElementType> {
    let raw = ty.to_raw();
    if ty.is_integer() {
        unsafe {
            sys::mlirIntegerTypeIsSignless(raw).then(|| ElementType::Int(sys::mlirIntegerTypeGetWidth(raw)))
        }
    } else if ty.is_index() {
        Some(ElementType::Index)
    } else if ty.is_complex() {
        float_type(part(ty)).map(ElementType::Complex)
    } else {
        float_type(ty).map(ElementType::Float)
    }
}

fn float_type(ty: Type) -> Option<FloatType> {
    match () {
        () if ty.is_f32() => Some(FloatType::F32),
        () if ty.is_f64() => Some(FloatType::F64),
        () if ty.is_f16() => Some(FloatType::F16),
        () if unsafe { sys::mlirTypeIsABF16(ty.to_raw()) } => Some(FloatType::BF16),
        () => None,
    }
}

/// The elements of a tensor, a memref or a vector.
pub fn shaped_element<'c>(ty: Type<'c>) -> Option<Type<'c>> {
    ty.is_shaped().then(|| unsafe { Type::from_raw(sys::mlirShapedTypeGetElementType(ty.to_raw())) })
}

/// The elements of a tensor or a memref; any other type itself.
pub fn element<'c>(ty: Type<'c>) -> Type<'c> {
    shaped_element(ty).filter(|_| !ty.is_vector()).unwrap_or(ty)
}

/// The lanes of a vector; any other type itself.
pub fn lane<'c>(ty: Type<'c>) -> Type<'c> {
    shaped_element(ty).filter(|_| ty.is_vector()).unwrap_or(ty)
}

/// The parts of a complex number; any other type itself.
pub fn part<'c>(ty: Type<'c>) -> Type<'c> {
    if ty.is_complex() {
        unsafe { Type::from_raw(sys::mlirComplexTypeGetElementType(ty.to_raw())) }
    } else {
        ty
    }
}

/// The element type of a tensor, a memref or a scalar.
pub fn element_type(ty: Type) -> Option<ElementType> {
    scalar_type(element(ty))
}

/// The sizes of a ranked tensor, memref or vector; `None` is a dynamic size.
pub fn shape(ty: Type) -> Option<Vec<Option<i64>>> {
    let raw = ty.to_raw();
    (ty.is_shaped() && unsafe { sys::mlirShapedTypeHasRank(raw) }).then(|| unsafe {
        (0..sys::mlirShapedTypeGetRank(raw) as isize)
            .map(|dim| Some(sys::mlirShapedTypeGetDimSize(raw, dim)).filter(|&size| size >= 0))
            .collect()
    })
}

/// 0 for a type that has no [`shape`].
pub fn rank(ty: Type) -> usize {
    shape(ty).map_or(0, |shape| shape.len())
}

pub fn tensor<'c>(element: Type<'c>, shape: &[Option<i64>]) -> Type<'c> {
    RankedTensorType::new(bytemuck::cast_slice(&with_dynamic_marks(shape)), element, None).into()
}

/// The type of a row-major memref.
pub fn memref<'c>(element: Type<'c>, shape: &[Option<i64>]) -> Type<'c> {
    MemRefType::new(element, &with_dynamic_marks(shape), None, None).into()
}

/// Where a memref's elements are, counted in elements; `None` is dynamic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub strides: Vec<Option<i64>>,
    pub offset: Option<i64>,
}

/// The layout of a ranked memref, if it is strided.
pub fn layout(ty: Type) -> Option<Layout> {
    let mut strides = vec![0; shape(ty).filter(|_| ty.is_mem_ref())?.len()];
    let mut offset = 0;
    let outcome =
        unsafe { sys::mlirMemRefTypeGetStridesAndOffset(ty.to_raw(), strides.as_mut_ptr(), &mut offset) };
    let known = |value| unsafe { sys::mlirShapedTypeIsStaticStrideOrOffset(value) }.then_some(value);
    (outcome.value != 0)
        .then(|| Layout { strides: strides.into_iter().map(known).collect(), offset: known(offset) })
}

/// Sizes, strides or offsets as MLIR stores them.
pub fn with_dynamic_marks(values: &[Option<i64>]) -> Vec<i64> {
    values.iter().map(|value| value.unwrap_or(unsafe { sys::mlirShapedTypeGetDynamicSize() })).collect()
}

/// The type of the leading corner, of these sizes, of a ranked tensor or a strided memref.
pub fn corner<'c>(ty: Type<'c>, sizes: &[Option<i64>]) -> Type<'c> {
    match ty.is_ranked_tensor() {
        true => with_shape(ty, sizes),
        false => strided(ty, sizes, layout(ty).expect("the memref is strided")),
    }
}

/// A ranked tensor or memref type with as many other sizes.
pub fn with_shape<'c>(ty: Type<'c>, sizes: &[Option<i64>]) -> Type<'c> {
    assert_eq!(shape(ty).map(|shape| shape.len()), Some(sizes.len()));
    rebuilt(ty, sizes, element(ty))
}

/// A tensor, memref or vector type with other parts. One without a rank has no use for `sizes`.
fn rebuilt<'c>(ty: Type<'c>, sizes: &[Option<i64>], element: Type<'c>) -> Type<'c> {
    let (raw, element, rank) = (ty.to_raw(), element.to_raw(), sizes.len() as isize);
    let sizes = with_dynamic_marks(sizes);
    unsafe {
        Type::from_raw(if ty.is_ranked_tensor() {
            sys::mlirRankedTensorTypeGet(
                rank,
                sizes.as_ptr(),
                element,
                sys::mlirRankedTensorTypeGetEncoding(raw),
            )
        } else if ty.is_mem_ref() {
            let (layout, space) = (sys::mlirMemRefTypeGetLayout(raw), sys::mlirMemRefTypeGetMemorySpace(raw));
            sys::mlirMemRefTypeGet(element, rank, sizes.as_ptr(), layout, space)
        } else if ty.is_tensor() {
            sys::mlirUnrankedTensorTypeGet(element)
        } else if ty.is_unranked_mem_ref() {
            sys::mlirUnrankedMemRefTypeGet(element, sys::mlirUnrankedMemrefGetMemorySpace(raw))
        } else {
            assert!(ty.is_vector());
            sys::mlirVectorTypeGet(rank, sizes.as_ptr(), element)
        })
    }
}

/// The type with `i8` for `ui8` and `si8`, and so on, also as its elements.
pub fn signless<'c>(ty: Type<'c>) -> Type<'c> {
    let raw = ty.to_raw();
    if let Some(old) = shaped_element(ty) {
        if signless(old) == old { ty } else { rebuilt(ty, &shape(ty).unwrap_or_default(), signless(old)) }
    } else if ty.is_integer() {
        unsafe {
            Type::from_raw(sys::mlirIntegerTypeGet(
                sys::mlirTypeGetContext(raw),
                sys::mlirIntegerTypeGetWidth(raw),
            ))
        }
    } else {
        ty
    }
}

/// Whether the type or its elements are `ui8` or its kin.
pub fn is_unsigned(ty: Type) -> bool {
    element(ty).is_integer() && unsafe { sys::mlirIntegerTypeIsUnsigned(element(ty).to_raw()) }
}

/// For a tensor type, that of a memref with its elements in row-major order. Any other type itself.
pub fn row_major_memref<'c>(ty: Type<'c>) -> Type<'c> {
    match shape(ty) {
        _ if !ty.is_tensor() => ty,
        Some(sizes) => memref(element(ty), &sizes),
        None => unsafe {
            Type::from_raw(sys::mlirUnrankedMemRefTypeGet(element(ty).to_raw(), sys::mlirAttributeGetNull()))
        },
    }
}

/// The parameters and the results of a function type.
pub fn signature<'c>(ty: Type<'c>) -> Option<(Vec<Type<'c>>, Vec<Type<'c>>)> {
    let ty = FunctionType::try_from(ty).ok()?;
    let inputs = (0..ty.input_count()).filter_map(|index| ty.input(index).ok());
    Some((inputs.collect(), (0..ty.result_count()).filter_map(|index| ty.result(index).ok()).collect()))
}

/// The type that any strided memref of the rank of `ty` can be cast to.
pub fn with_any_strides<'c>(ty: Type<'c>) -> Type<'c> {
    let open = vec![None; rank(ty)];
    strided(ty, &open, Layout { strides: open.clone(), offset: None })
}

/// A memref with the elements and the memory space of the ranked memref `like`.
pub fn strided<'c>(like: Type<'c>, sizes: &[Option<i64>], Layout { strides, offset }: Layout) -> Type<'c> {
    assert!(like.is_mem_ref() && strides.len() == sizes.len());
    let (raw, rank) = (like.to_raw(), sizes.len() as isize);
    let [sizes, strides, offset] = [sizes, &strides, &[offset]].map(with_dynamic_marks);
    unsafe {
        let layout =
            sys::mlirStridedLayoutAttrGet(sys::mlirTypeGetContext(raw), offset[0], rank, strides.as_ptr());
        let space = sys::mlirMemRefTypeGetMemorySpace(raw);
        Type::from_raw(sys::mlirMemRefTypeGet(element(like).to_raw(), rank, sizes.as_ptr(), layout, space))
    }
}
