//! The calls to the runtime's stopwatch, in code that is compiled for a profile.

use super::{Scope, parameters::Parameters, steps::Callee};
use crate::nest::Poly;

const VALUE: &str = "rlinalg_stopwatch_value";
const START: &str = "rlinalg_stopwatch_start";
const SPLIT: &str = "rlinalg_stopwatch_split";
const STOP: &str = "rlinalg_stopwatch_stop";

/// What a launch reports along with its time.
#[derive(Hash)]
pub struct Timed {
    /// Its place in the roster.
    pub number: usize,
    pub values: Vec<Poly>,
}

impl Timed {
    pub fn callees() -> [Callee; 3] {
        [callee(VALUE, 1), callee(START, 0), callee(STOP, 1)]
    }

    pub fn around<'c>(&self, scope: &mut Scope<'c>, launch: impl FnOnce(&mut Scope<'c>)) {
        self.values.iter().for_each(|value| report(scope, VALUE, value));
        scope.call(START, &[]);
        launch(scope);
        report(scope, STOP, &(self.number as i64).into());
    }
}

/// What a task calls after each kernel of a band.
pub fn split_callee() -> Callee {
    callee(SPLIT, 1)
}

pub fn split(scope: &mut Scope, part: usize) {
    report(scope, SPLIT, &(part as i64).into());
}

fn report(scope: &mut Scope, function: &str, number: &Poly) {
    let number = scope.index(number);
    scope.call(function, &[number]);
}

fn callee(name: &str, numbers: usize) -> Callee {
    Callee { name: name.into(), parameters: Parameters { pointers: 0, numbers } }
}
