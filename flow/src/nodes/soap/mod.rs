//! The SOAP nodes, over HTTP. `esql_runtime::domain::soap` has the tree that they work on.

mod callers;
pub mod extract;
pub mod input;
mod message;
mod published;
pub mod reply;
pub mod request;
mod wsdl;

use esql_runtime::domain::{DomainId, Options};

use self::wsdl::Wsdl;
use crate::engine::{Setup, Validation};

/// The settings that are supported only while they are off, and what each would need.
const LACKING: [(&str, &str); 7] = [
    ("usingWsAddressing", "WS-Addressing"),
    ("populateLocalEnvWithWSAInfo", "WS-Addressing"),
    ("policySet", "WS-Security and WS-ReliableMessaging"),
    ("policySetBindings", "WS-Security and WS-ReliableMessaging"),
    ("securityProfileName", "a security profile"),
    ("allowMTOM", "MTOM attachments"),
    ("useJMSTransport", "SOAP over JMS"),
];

/// What SOAPInput and SOAPRequest have in common: the WSDL, which a gateway lacks, and how messages are parsed.
fn service(setup: &mut Setup) -> Option<(Option<Wsdl>, Options)> {
    refuse_lacking(setup);
    setup.only("useHTTPTransport", &["true", "yes"]);
    // The WSDL says what the first five do. The others are for a gateway to ignore.
    setup.ignore(&["messageDomainProperty", "messageTypeProperty", "messageFormatProperty", "selectedPortType"]);
    setup.ignore(&["targetNamespace", "wsdlFileName", "selectedBinding", "selectedPort", "selectedOperation"]);
    let modes = [("gateway", true), ("wsdl", false), ("specified", false)];
    let is_gateway = setup.choice("wsdlOperationMode", false, &modes);
    let mut options = setup.parser_options_or(if is_gateway { Validation::Off } else { Validation::On });
    options.message_set = setup.text("messageSetProperty").unwrap_or_default().into();
    let wsdl = if is_gateway { None } else { Some(Wsdl::of(setup)?) };
    if let Some(wsdl) = &wsdl {
        options.wsdl = wsdl.documents[0].path.to_string_lossy().as_ref().into();
        if options.validates() && wsdl.operations.iter().any(|operation| operation.is_rpc) {
            setup.lack("validation of rpc-style operations is not supported; set validateMaster to none");
        }
    }
    setup.require_schemas(DomainId::SOAP, &options);
    Some((wsdl, options))
}

fn refuse_lacking(setup: &mut Setup) {
    let is_off = |value: &str| ["false", "no", "NULL", "No Security"].iter().any(|it| it.eq_ignore_ascii_case(value));
    for (property, feature) in LACKING {
        if let Some(value) = setup.text(property).filter(|value| !is_off(value)) {
            setup.lack(format!("{property} = {value} needs {feature}, which is not supported"));
        }
    }
}
