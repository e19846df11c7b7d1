//! A short list that threads add to and read without a lock, for what is compiled once for each of a few keys.

use std::sync::OnceLock;

pub struct Variants<K, V>(OnceLock<Box<Link<K, V>>>);

type Link<K, V> = (K, V, Variants<K, V>);

impl<K, V> Default for Variants<K, V> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<K: PartialEq + Clone, V> Variants<K, V> {
    /// `None` if the key is not among the first `most`.
    #[inline]
    pub fn get_or_add(&self, key: &K, most: usize, make: impl Fn() -> V) -> Option<&V> {
        let mut list = self;
        for _ in 0..most {
            let (known, value, rest) = &**list.0.get_or_init(|| Box::new((key.clone(), make(), Self::default())));
            if known == key {
                return Some(value);
            }
            list = rest;
        }
        None
    }
}
