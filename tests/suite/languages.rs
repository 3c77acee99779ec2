//! Op libraries: the three languages, the checks on a definition, and the conversions.

use rlinalg::library::Library;

#[test]
fn every_standard_op_is_sound_and_has_a_doc_string() {
    let library = Library::standard();
    for op in library.ops() {
        assert_eq!(op.warnings(), []);
        assert!(op.doc.is_some(), "{}", op.name);
    }
    assert_eq!(library.ops().count(), 93);
}
