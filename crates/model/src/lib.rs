//! Model providers, transport retries and rate limits.
