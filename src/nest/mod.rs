//! Loop nests as plain data: the planner's input.
