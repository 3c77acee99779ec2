//! Text to [`OpSpec`](crate::spec::OpSpec), for each language.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpDsl,
    Yaml,
    Tc,
}
