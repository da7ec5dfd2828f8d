//! Seeds that a failure can name, and the environment can choose.

use rand::SeedableRng;

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// `count` seeds, times `DURCUT_TEST_SCALE`, from `DURCUT_TEST_SEED` on; each with its generator.
pub fn seeds(count: u64) -> impl Iterator<Item = (u64, Rng)> {
    let setting = |name, default| match std::env::var(name) {
        Ok(text) => text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")),
        Err(_) => default,
    };
    let (first, scale): (u64, u64) =
        (setting("DURCUT_TEST_SEED", 0), setting("DURCUT_TEST_SCALE", 1));
    assert!(scale > 0, "DURCUT_TEST_SCALE=0 would test nothing");
    (first..first + count * scale).map(|seed| (seed, Rng::seed_from_u64(seed)))
}
