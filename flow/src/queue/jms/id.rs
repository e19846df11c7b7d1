//! JMS has text for ids, of any length, and MQ has 24 bytes. Those bytes are `ID:` and hexadecimal to JMS.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex};

use esql_runtime::domain::from_hex;

use crate::locked;
use crate::queue::{ID_LEN, hex_id};

/// At least so many of the latest aliases are remembered.
const ALIASES_KEPT: usize = 50_000;

type Aliases = HashMap<[u8; ID_LEN], Vec<u8>>;
/// The newer, and the older.
static ALIASES: LazyLock<Mutex<(Aliases, Aliases)>> = LazyLock::new(Mutex::default);

pub fn from_text(text: &str) -> Vec<u8> {
    let digits = text.strip_prefix("ID:").filter(|digits| digits.len() == 2 * ID_LEN);
    digits.and_then(from_hex).unwrap_or_else(|| text.into())
}

/// `None` for an id that is not set.
pub fn to_text(id: &[u8]) -> Option<String> {
    let id = original(id).unwrap_or_else(|| id.to_vec());
    match std::str::from_utf8(&id) {
        Ok("") => None,
        Ok(text) if id.len() != ID_LEN || !text.contains(char::is_control) => Some(text.into()),
        _ => Some(format!("ID:{}", hex_id(&id))),
    }
}

/// What an MQMD holds for an id that is too long for it. [`to_text`] gives the id back.
pub fn alias(id: &[u8]) -> [u8; ID_LEN] {
    let parts = [0u8, 1, 2].map(|part| {
        let mut hasher = DefaultHasher::new();
        (part, id).hash(&mut hasher);
        hasher.finish().to_be_bytes()
    });
    let alias = std::array::from_fn(|at| parts[at / 8][at % 8]);
    let (newer, older) = &mut *locked(&ALIASES);
    if newer.len() >= ALIASES_KEPT {
        *older = std::mem::take(newer);
    }
    newer.entry(alias).or_insert_with(|| id.to_vec());
    alias
}

fn original(alias: &[u8]) -> Option<Vec<u8>> {
    let alias: &[u8; ID_LEN] = alias.try_into().ok()?;
    let (newer, older) = &*locked(&ALIASES);
    newer.get(alias).or_else(|| older.get(alias)).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_comes_back_as_it_was() {
        let of_mq = format!("ID:414d5120{}", "0".repeat(40));
        for text in ["order-1", "ID:host-41234-1700000000000-1:1:1:1:1", "exactly twenty-four long", &of_mq] {
            assert_eq!(to_text(&from_text(text)).unwrap(), text);
        }
        assert_eq!(from_text(&of_mq).len(), ID_LEN);
    }

    #[test]
    fn long_ids_that_start_alike_have_their_own_aliases() {
        let ids = ["ID:host-41234-1700000000000-1:1:1:1:1", "ID:host-41234-1700000000000-1:1:1:1:2"];
        assert_eq!(ids.map(|id| alias(id.as_bytes())).map(|alias| to_text(&alias).unwrap()), ids);
    }
}
