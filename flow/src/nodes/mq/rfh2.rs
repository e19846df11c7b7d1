//! The folders of an MQRFH2. The simple fields of `usr` are a message's properties, which selectors and JMS see.

use esql_runtime::names::Name;
use esql_runtime::tree::{NodeId, Tree, check_depth};
use esql_runtime::{Result, field_type};

use super::{property_of, value_of};
use crate::paths;
use crate::queue::{FolderField, Header};

pub const FORMAT: &str = "MQHRF2";
const FIXED_FIELDS: [&str; 8] =
    ["StrucId", "StrucLength", "Version", "Format", "Encoding", "CodedCharSetId", "Flags", "NameValueCCSID"];

pub fn add_folders(tree: &mut Tree, rfh2: NodeId, header: &Header) -> Result<()> {
    let mut parents = vec![rfh2];
    for FolderField { depth, name, value } in &header.folders {
        parents.truncate(*depth as usize + 1);
        let (namespace, local) = name.strip_prefix('{').and_then(|rest| rest.rsplit_once('}')).unwrap_or(("", name));
        let name = Name { namespace: tree.names.intern(namespace), local: tree.names.intern(local) };
        let field = tree.append(parents[parents.len() - 1], name, field_type::NAME);
        if let Some(value) = value {
            tree.assign(field, value_of(value));
        }
        parents.push(field);
    }
    for (name, value) in &header.properties {
        let usr = paths::create(tree, rfh2, &["usr"])?;
        tree.append_value(usr, name, value_of(value));
    }
    Ok(())
}

pub fn read_folders(tree: &mut Tree, rfh2: NodeId, header: &mut Header) -> Result<()> {
    for folder in paths::children(tree, rfh2)? {
        if !FIXED_FIELDS.contains(&&**tree.local_name(folder)) {
            read_field(tree, folder, 0, false, header)?;
        }
    }
    Ok(())
}

fn read_field(tree: &mut Tree, field: NodeId, depth: u32, is_in_usr: bool, header: &mut Header) -> Result<()> {
    check_depth(depth as usize)?;
    let name = match (&**tree.namespace(field), tree.local_name(field)) {
        ("", local) => local.to_string(),
        (namespace, local) => format!("{{{namespace}}}{}", &**local),
    };
    let (children, is_usr) = (paths::children(tree, field)?, depth == 0 && name == "usr");
    match property_of(tree.own_value(field).clone())? {
        Some(value) if is_in_usr && children.is_empty() => header.properties.push((name, value)),
        value => header.folders.push(FolderField { depth, name, value }),
    }
    children.into_iter().try_for_each(|child| read_field(tree, child, depth + 1, is_usr, header))
}
