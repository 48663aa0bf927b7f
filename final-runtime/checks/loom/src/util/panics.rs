//! Stands in for the library's `util::panics`.

/// It catches nothing, since a panic is how a model fails.
pub(crate) fn contain(code: impl FnOnce()) {
    code();
}
