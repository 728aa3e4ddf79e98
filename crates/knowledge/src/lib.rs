//! Collections, search, context cards and the capabilities that change them.
