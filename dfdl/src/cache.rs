//! What a tree keeps from one message to the next: each model's names as its atoms, and the parser's buffers.

use std::sync::Arc;

use esql_runtime::domain::DomainId;
use esql_runtime::names::Name;
use esql_runtime::tree::{CacheSlot, Tree};

use crate::model::Model;
use crate::parse::Progress;

const MODELS_KEPT: usize = 32;
pub const CACHE: CacheSlot = CacheSlot::reader(DomainId::DFDL);

#[derive(Default)]
pub struct Cache {
    names: Vec<(u64, Arc<[Name]>)>,
    pub progress: Progress,
}

impl Cache {
    pub fn names(tree: &mut Tree, model: &Model) -> Arc<[Name]> {
        let mut cache = tree.take_cache::<Self>(CACHE);
        let known = cache.names.iter().find(|(serial, _)| *serial == model.serial).map(|(_, names)| names.clone());
        let names = known.unwrap_or_else(|| {
            cache.names.truncate(MODELS_KEPT - 1);
            cache.names.insert(0, (model.serial, model.names_in(tree).into()));
            cache.names[0].1.clone()
        });
        tree.keep_cache(CACHE, cache);
        names
    }
}
