//! Writes op libraries as YAML, OpDSL and Markdown.
