//! Settings, what a driver lacks, and which mends follow from the two.
