//! A TableGen `Pred` as a C++ expression.

use crate::dialect::tablegen::Def;
use itertools::Itertools;

/// The expression, in which `$_self` stands for what is tested.
pub fn expression(predicate: Def) -> String {
    expand(predicate, &|leaf| leaf)
}

/// `rewrite` makes the substitutions of the enclosing `SubstLeaves`, the innermost first.
fn expand(predicate: Def, rewrite: &dyn Fn(String) -> String) -> String {
    let text = |field| predicate.text(field).unwrap_or_default();
    let children = |rewrite| predicate.defs("children").into_iter().map(move |it| expand(it, rewrite));
    let joined = |operator, of_none: &str| match children(rewrite).join(operator) {
        terms if terms.is_empty() => of_none.to_owned(),
        terms => format!("({terms})"),
    };
    match predicate.def("kind").map(Def::name) {
        Some("PredCombinerAnd") => joined(" && ", "true"),
        Some("PredCombinerOr") => joined(" || ", "false"),
        Some("PredCombinerNot") => format!("(!{})", joined(" && ", "true")),
        Some("PredCombinerConcat") => {
            format!("({}{}{})", rewrite(text("prefix")), children(rewrite).join(""), rewrite(text("suffix")))
        }
        Some("PredCombinerSubstLeaves") => {
            let (pattern, replacement) = (text("pattern"), text("replacement"));
            let rewrite = |leaf: String| rewrite(leaf.replace(&pattern, &replacement));
            predicate.defs("children").into_iter().map(|it| expand(it, &rewrite)).join("")
        }
        _ => rewrite(text("predExpr")),
    }
}
