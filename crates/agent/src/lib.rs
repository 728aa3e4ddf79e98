//! The agent turn loop, its tools and skills.
