//! The tiles that compete for one kernel, laid open so that the cost model can be fitted to their timings.

use super::{
    Request,
    layout::Layout,
    search::{self, Candidate},
};
use crate::plan::PlanOptions;

pub struct Contest {
    request: Request,
    candidates: Vec<Candidate>,
}

/// Makes one kernel take this candidate, whatever its price.
#[derive(Clone, Debug, Hash)]
pub struct Pin {
    pub(super) request: Request,
    pub(super) candidate: usize,
}

impl Contest {
    /// `None` for a kernel that seldom runs.
    pub(in crate::plan) fn new(request: &Request, options: &PlanOptions) -> Option<Self> {
        let candidates = search::candidates(&Layout::new(request, options), request.rare);
        (!request.rare).then(|| Self { request: request.clone(), candidates })
    }

    /// Each candidate in words that no price changes. `None` if it does not fit the registers.
    pub fn descriptions(&self, options: &PlanOptions) -> Vec<Option<String>> {
        let layout = Layout::new(&self.request, options);
        let describe = |candidate: &Candidate| {
            let choice = search::price(&layout, candidate.clone(), false)?;
            Some(format!(
                "vector {:?}, sizes {:?}, order {:?}",
                choice.tile.vector, choice.tile.sizes, choice.order
            ))
        };
        self.candidates.iter().map(describe).collect()
    }

    /// The cycles that the model predicts for each of these candidates, which must fit the registers.
    pub fn prices(&self, options: &PlanOptions, candidates: &[usize]) -> Vec<f64> {
        let layout = Layout::new(&self.request, options);
        let price = |&candidate: &usize| search::price(&layout, self.candidates[candidate].clone(), false);
        candidates.iter().map(|candidate| price(candidate).expect("it fits").cycles).collect()
    }

    pub fn pin(&self, candidate: usize) -> Pin {
        Pin { request: self.request.clone(), candidate }
    }
}
