//! Each type variable is bound by an operand, and the fixed types fit. A use checks the rest.

use super::Checker;
use crate::{
    diagnostic::Span,
    scalar::ElementType,
    spec::{Border, Callee, FunctionKind, Literal, Node, NodeId, NodeKind, Type, meaning},
    verify,
};
use itertools::Itertools;

impl Checker<'_> {
    pub(super) fn types(&mut self) {
        let spec = self.spec;
        let is_bound = |ty: &Type| {
            matches!(ty, Type::Fixed(_)) || spec.operands.iter().any(|it| it.element == *ty.base())
        };
        for Node { ty, span, .. } in
            spec.body.iter().unique_by(|node| node.ty.base()).filter(|node| !is_bound(&node.ty))
        {
            let bound = spec.operands.iter().map(|operand| &operand.element).unique().join(", ");
            self.fault(
                *span,
                format!("unbound type variable '{}'", ty.base()),
                format!("the operands' types are {bound}"),
            );
        }
        for node in &spec.body {
            match (&node.kind, &node.ty) {
                (NodeKind::Const(literal), &Type::Fixed(ty)) if literal.of_type(ty).is_none() => {
                    let hint = "a bare literal takes the type of the value beside it; cast that value first";
                    self.fault(node.span, format!("{literal} is not a value of type {ty}"), hint);
                }
                (NodeKind::Call(callee, arguments), _) => self.call(*callee, arguments, node),
                (NodeKind::Reduce(callee, _, term), _) => self.reduction(*callee, *term, node.span),
                (NodeKind::Read(_, computed), _) => self.subscripts(computed),
                _ => {}
            }
        }
        for operand in &spec.operands {
            if let (Some(Border::Constant(literal)), &Type::Fixed(ty)) = (operand.border, &operand.element)
                && literal.of_type(ty).is_none()
            {
                let hint = "a border's constant has the type of its tensor";
                self.fault(operand.span, format!("{literal} is not a value of type {ty}"), hint);
            }
        }
        for assignment in &spec.assignments {
            self.subscripts(&assignment.computed);
            let output = &spec.operands[spec.accesses[assignment.access].operand];
            if let (Some(value), &Type::Fixed(wanted)) = (self.fixed(assignment.value), &output.element)
                && !verify::can_store(value, wanted)
            {
                let message =
                    format!("a value of type {value} is assigned to '{}' of type {wanted}", output.name);
                self.fault(assignment.span, message, "cast the value");
            }
        }
    }

    fn fixed(&self, node: NodeId) -> Option<ElementType> {
        if let Type::Fixed(ty) = self.spec.body[node].ty { Some(ty) } else { None }
    }

    fn subscripts(&mut self, computed: &[NodeId]) {
        for &node in computed {
            if let Some(Err(message)) = self.fixed(node).map(verify::check_subscript) {
                let hint = verify::types::CAST_A_SUBSCRIPT;
                self.fault(self.spec.body[node].span, format!("this op {message}"), hint);
            }
        }
    }

    fn reduction(&mut self, callee: Callee, term: NodeId, span: Span) {
        let Callee::Fixed(function) = callee else { return };
        if !function.is_reduction() && function.extremum().is_none() {
            let message = format!("'{function}' has no identity for a reduction to start from");
            self.fault(
                span,
                message,
                "use a member of ReduceFn, or make this the whole right side of an '='",
            );
        } else if let Some(ty) = self.fixed(term).filter(|&ty| verify::check_reduction(function, ty).is_err())
        {
            self.fault(
                span,
                format!("'{}' does not take {ty}", function.reduction_name()),
                "cast its term first",
            );
        }
    }

    fn is_integer_zero(&self, node: NodeId) -> bool {
        let is_integer = matches!(self.fixed(node), Some(ElementType::Int(_) | ElementType::Index));
        is_integer && self.spec.body[node].kind == NodeKind::Const(Literal::Int(0))
    }

    fn call(&mut self, callee: Callee, arguments: &[NodeId], node: &Node) {
        let function = self.spec.function(callee);
        match function.kind() {
            FunctionKind::Type => {}
            FunctionKind::Ternary => {
                if let Some(condition) = self.fixed(arguments[0]).filter(|&ty| ty != ElementType::I1) {
                    let message = format!("the condition of 'select' has type {condition}, not i1");
                    self.fault(node.span, message, "compare it with a value, as in 'x != 0'");
                }
                self.alike(callee, &arguments[1..], node.span);
            }
            _ => self.alike(callee, arguments, node.span),
        }
        if function.divides() && self.is_integer_zero(arguments[1]) {
            self.fault(node.span, "this divides an integer by zero", "a divisor must not be zero");
        }
    }

    fn alike(&mut self, callee: Callee, arguments: &[NodeId], span: Span) {
        let types = arguments.iter().filter_map(|&argument| self.fixed(argument)).dedup().collect_vec();
        let common = types.iter().copied().map(Some).reduce(|a, b| meaning::common_type(a?, b?)).flatten();
        match (&types[..], common, callee) {
            ([first, second], None, _) => {
                let message =
                    format!("'{}' is given both {first} and {second}", self.spec.callee_name(callee));
                self.fault(span, message, "cast one of them");
            }
            (_, Some(ty), Callee::Fixed(function)) if meaning::of(function, ty.into()).is_none() => {
                self.fault(span, format!("'{function}' does not take {ty}"), "cast its argument first");
            }
            _ => {}
        }
    }
}
