//! The `VT_` variables, and the error for a setting that makes no sense.

use std::fmt::Debug;
use std::io;

/// An empty variable counts as unset. Case and surrounding spaces do not matter.
pub(crate) fn from_env<T>(
    name: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> io::Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default();
    match value.to_string_lossy().trim().to_lowercase().as_str() {
        "" => Ok(None),
        text => parse(text)
            .map(Some)
            .ok_or_else(|| invalid(name, &value, expected)),
    }
}

pub(crate) fn invalid(name: &str, value: impl Debug, expected: &str) -> io::Error {
    let message = format!("{name} = {value:?} makes no sense: it must be {expected}");
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
