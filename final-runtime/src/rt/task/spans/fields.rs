//! A copy of a new span's fields, which may go to the carrier's thread-locals.
//!
//! The fields themselves need not be `Send`, and formatting one runs the program's own code. So
//! that is done on the thread's own thread-locals.

use std::error::Error;
use std::fmt;

use tracing::Metadata;
use tracing::field::{Field, Value, ValueSet, Visit, display};
use tracing::span::Attributes;

/// One entry for each field of the span's metadata.
pub(super) struct OwnedFields(Vec<Option<Box<dyn Value + Send>>>);

impl OwnedFields {
    pub(super) fn copy_of(attributes: &Attributes<'_>) -> Self {
        let mut copy = Self(
            attributes
                .metadata()
                .fields()
                .iter()
                .map(|_| None)
                .collect(),
        );
        attributes.record(&mut copy);
        copy
    }

    pub(super) fn with_values<R>(
        self,
        metadata: &Metadata<'_>,
        f: impl FnOnce(&ValueSet<'_>) -> R,
    ) -> R {
        let values = self
            .0
            .iter()
            .map(|value| value.as_deref().map(|it| it as &dyn Value));
        f(&metadata.fields().value_set_all(&values.collect::<Vec<_>>()))
    }

    fn set(&mut self, field: &Field, value: impl Value + Send + 'static) {
        self.0[field.index()] = Some(Box::new(value));
    }
}

/// Methods of `Visit` that keep the value as it is.
macro_rules! keep {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(&mut self, field: &Field, value: $type) {
            self.set(field, value);
        }
    )*};
}

impl Visit for OwnedFields {
    keep!(record_bool: bool, record_f64: f64, record_i64: i64, record_u64: u64, record_i128: i128, record_u128: u128);

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value.to_owned());
    }

    fn record_bytes(&mut self, field: &Field, value: &[u8]) {
        self.set(field, Box::<[u8]>::from(value));
    }

    fn record_error(&mut self, field: &Field, value: &(dyn Error + 'static)) {
        self.set(
            field,
            Box::new(ErrorText::of(value)) as Box<dyn Error + Send>,
        );
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, display(format!("{value:?}")));
    }
}

/// The messages of an error and of its sources.
#[derive(Debug)]
struct ErrorText {
    message: String,
    source: Option<Box<ErrorText>>,
}

impl ErrorText {
    fn of(error: &dyn Error) -> Self {
        let source = error.source().map(|source| Box::new(Self::of(source)));
        Self {
            message: error.to_string(),
            source,
        }
    }
}

impl fmt::Display for ErrorText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for ErrorText {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|it| it as _)
    }
}
