//! The Validation tab of a node. What asks for validation that cannot be done refuses the flow.

use esql_runtime::domain::{DomainId, Options};
use esql_runtime::options;

use super::{NodeModel, Setup};

#[derive(Clone, Copy, PartialEq)]
pub enum Validation {
    Off,
    On,
    /// As the nearest node upstream that has a setting.
    Inherited,
}

const MODES: [(&str, Validation); 4] = [
    ("none", Validation::Off),
    ("content", Validation::On),
    ("contentAndValue", Validation::On),
    ("inherit", Validation::Inherited),
];

impl Setup<'_> {
    /// For a node that only writes. To inherit adds nothing: what validates a message does so before it is sent on.
    pub fn validation(&mut self) -> Options {
        let mode = self.choice("validateMaster", Validation::Off, &MODES);
        self.validation_options(mode == Validation::On)
    }

    /// For a node that makes or checks a message.
    pub fn validation_or(&mut self, default: Validation) -> Options {
        let mode = self.choice("validateMaster", default, &MODES);
        self.validation_options(mode == Validation::On || mode == Validation::Inherited && self.validates_upstream())
    }

    /// Refuses the flow if the options validate, and messages of this domain cannot be validated with them.
    pub fn require_schemas(&mut self, domain: DomainId, options: &Options) {
        if domain == DomainId::DFDL {
            let Options { message_set, message_type, .. } = options;
            // With no message named, each message's headers name it.
            if !message_type.is_empty()
                && let Err(exception) = esql_dfdl::check(&self.resources.models, message_set, message_type)
            {
                self.lack(format!("the DFDL message {message_type} cannot be used: {}", exception.root_cause().text));
            }
            return;
        }
        if !options.validates() {
            return;
        }
        if !domain.is_xml() {
            self.lack(format!("validation in the {} domain is not supported", domain.name()));
        } else if let Err(exception) = crate::validation::prepare(&self.resources.models, options) {
            self.lack(format!("cannot validate: {}", exception.text));
        }
    }

    /// As `require_schemas`, for a node that learns the domain from each message.
    pub fn require_some_schema(&mut self, options: &Options) {
        let is_schema = |file: &crate::project::ProjectFile| file.has_extension("xsd") || file.has_extension("wsdl");
        if options.validates() && !self.resources.projects.iter().flat_map(|it| it.files()).any(is_schema) {
            self.lack("cannot validate: there is no XML schema to validate against");
        }
    }

    fn validation_options(&mut self, is_on: bool) -> Options {
        let actions = [
            ("exception", options::VALIDATE_EXCEPTION),
            ("exceptionList", options::VALIDATE_EXCEPTION_LIST),
            ("localError", options::VALIDATE_LOCAL_ERROR),
            ("userTrace", options::VALIDATE_USER_TRACE),
        ];
        let action = self.choice("validateFailureAction", options::VALIDATE_EXCEPTION, &actions);
        // The first two are for MRM alone.
        self.ignore(&["validateAllValueConstraints", "validateFixup", "validateTiming"]);
        let options = Options {
            bits: if is_on { options::VALIDATE_CONTENT_AND_VALUE | action } else { 0 },
            ..Options::default()
        };
        self.require_some_schema(&options);
        options
    }

    fn validates_upstream(&self) -> bool {
        let (nodes, mut seen, mut next) = (&self.flow.nodes, vec![self.index], 0);
        while let Some(&at) = seen.get(next) {
            next += 1;
            match own_mode(&nodes[at]) {
                Validation::On => return true,
                Validation::Off => continue,
                Validation::Inherited => {}
            }
            let wired = self.flow.wires.iter().filter(|wire| wire.to.node == at).map(|wire| wire.from.node);
            let jumps = |&from: &usize| matches!(&*nodes[from].type_name, "RouteToLabel" | "SOAPExtract");
            let jumping = (0..nodes.len()).filter(|_| nodes[at].type_name == "Label").filter(jumps);
            let new: Vec<_> = wired.chain(jumping).filter(|from| !seen.contains(from)).collect();
            seen.extend(new);
        }
        false
    }
}

/// A node that makes no message passes on the setting of the one that it is given.
fn own_mode(node: &NodeModel) -> Validation {
    let text = node.properties.get("validateMaster").map_or("", String::as_str);
    let is_gateway = node.properties.get("wsdlOperationMode").is_some_and(|mode| mode == "gateway");
    match (MODES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)), &*node.type_name) {
        (Some((_, mode)), _) => *mode,
        (None, "SOAPInput" | "SOAPRequest") if !is_gateway => Validation::On,
        (None, "Compute" | "ResetContentDescriptor" | "WSRequest" | "MQGet" | "FileRead") => Validation::Off,
        _ => Validation::Inherited,
    }
}
