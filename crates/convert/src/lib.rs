//! Turns documents into text and fits images to a model.
