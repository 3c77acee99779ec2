//! Vector forms of the transcendental functions.

use crate::{nest::Nest, plan::target::Target};

pub fn approximated(nest: &Nest, _target: &Target) -> Nest {
    nest.clone()
}
