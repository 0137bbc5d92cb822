//! One fuzzer for every reader. `FUZZ_TARGET` chooses which.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| {
    // Coverage must not depend on how threads take turns.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    pool.use_current_thread().build_global().unwrap();
    std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a reader")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tangere_scene::test_fuzzing::feed(&TARGET, bytes);
});
