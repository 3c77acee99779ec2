//! The keys of every generation of the YAML format.

use serde::Deserialize;
use serde_saphyr::Spanned;

pub type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    pub metadata: Metadata,
    pub structured_op: StructuredOp,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metadata {
    pub name: Text,
    pub cpp_class_name: String,
    pub doc: Option<String>,
    pub implements: Option<Vec<Text>>,
    pub defines: Option<Vec<Text>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StructuredOp {
    pub args: Vec<Argument>,
    pub indexing_maps: IndexingMaps,
    pub iterator_types: Vec<Text>,
    pub assignments: Vec<Assignment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    pub name: Text,
    pub kind: Option<Text>,
    pub usage: Option<Text>,
    #[serde(alias = "element_type_var")]
    pub type_var: Option<Text>,
    #[serde(alias = "shape")]
    pub shape_map: Option<Text>,
    #[serde(alias = "attribute_map")]
    pub index_attr_map: Option<Text>,
    #[serde(alias = "default_vals")]
    pub default_indices: Option<Vec<i64>>,
    pub default_fn: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IndexingMaps {
    pub static_indexing_maps: Spanned<Vec<Text>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assignment {
    pub arg: Text,
    pub value: Spanned<Expression>,
}

/// Has exactly one of its keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expression {
    pub scalar_arg: Option<Text>,
    pub scalar_const: Option<Text>,
    pub scalar_index: Option<Spanned<usize>>,
    #[serde(alias = "scalar_apply", alias = "arith_fn", alias = "type_fn")]
    pub scalar_fn: Option<Box<Call>>,
    pub symbolic_cast: Option<Box<SymbolicCast>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub kind: Option<Text>,
    pub fn_name: Option<Text>,
    pub attr_name: Option<Text>,
    pub type_var: Option<Text>,
    pub operands: Vec<Spanned<Expression>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SymbolicCast {
    pub type_var: Text,
    #[serde(default)]
    pub is_unsigned_cast: bool,
    pub operands: Vec<Spanned<Expression>>,
}
