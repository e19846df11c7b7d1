//! Tests of a whole flow or subflow: finding and linking it, and the stubs that answer for its nodes.

use std::sync::Arc;

use esql_flow::engine::{Flow, FlowModel, Lack, NodeModel, Resources, Role, Server, Setup};
use esql_flow::load::{self, FlowFile};
use esql_flow::paths;
use esql_flow::project::{Project, ProjectFile, ProjectKind, Workspace};
use esql_flow::settings::{Scalar, Settings};
use esql_interp::CompileOptions;
use esql_runtime::Text;
use esql_runtime::domain::{DomainId, Options};

use super::case::{Case, Input};

/// The flow that a test runs, with stand-ins for its inputs, outputs and requests.
pub struct UnderTest {
    pub flow: Arc<Flow>,
    /// Where the message is injected.
    pub input: usize,
}

/// What leaves a node in place of what it would have fetched.
pub struct NodeStub {
    pub node: String,
    pub terminal: String,
    pub reply: Input,
    pub error: Option<String>,
    pub calls: Option<i64>,
}

/// Finds the flow called `name` in `projects`, and gives it with the application that it runs in.
pub fn find<'w>(
    name: &str,
    workspace: &'w Workspace,
    projects: &[&'w Project],
    options: CompileOptions,
) -> Result<(&'w ProjectFile, Resources<'w>), String> {
    let files = projects.iter().flat_map(|&project| project.files().iter().map(move |file| (project, file)));
    let flows: Vec<_> =
        files.filter_map(|(project, file)| Some((project, file, FlowFile::of(&file.path)?.name))).collect();
    let mut found: Vec<_> = flows.iter().filter(|(_, file, known)| known == name || file.path == name).collect();
    if found.is_empty() {
        found.extend(flows.iter().filter(|(.., known)| known.rsplit('.').next() == Some(name)));
    }
    let &[&(project, file, _)] = &found[..] else {
        let paths: Vec<_> = flows.iter().map(|(_, file, _)| file.path.as_str()).collect();
        return Err(format!("{} flows are called {name}; the sources hold [{}]", found.len(), paths.join(", ")));
    };
    let application = projects.iter().find(|project| project.kind == ProjectKind::Application);
    Ok((file, Resources::new(workspace, application.unwrap_or(&project), options)))
}

impl UnderTest {
    pub fn link(case: &Case, file: &ProjectFile, resources: &Resources) -> Result<Self, Vec<Lack>> {
        let mut settings = Settings::default();
        let name = FlowFile::of(&file.path).map_or_default(|flow| flow.name);
        for (target, value) in &case.subject.externals {
            let text = paths::as_text(value.clone()).ok().flatten().map_or_default(|text| text.to_string());
            settings.overrides.insert(format!("{name}#{target}"), Scalar(text));
        }
        let (model, mut lacks) = load::model(&resources.projects, file, &settings);
        let stubbed = || case.node_stubs.iter().map(|stub| stub.node.as_str());
        let expected = case.expected.terminals.iter().filter_map(|terminal| terminal.name.strip_prefix("node."));
        for label in stubbed().chain(expected) {
            match model.find(label).map(|node| model.role(node)) {
                None => lacks.push(Lack::new(format!("it has no node '{label}'"))),
                Some(Role::Inner | Role::Input) if !stubbed().any(|known| known == label) => {
                    lacks.push(Lack::new(format!("the node '{label}' is not an output or a request, and has no stub")));
                }
                Some(_) => {}
            }
        }
        if !lacks.is_empty() {
            return Err(lacks);
        }
        let input = input_node(&model, case.subject.at.as_deref()).map_err(|reason| vec![Lack::new(reason)])?;
        let server = Arc::new(Server::new(settings).map_err(|reason| vec![Lack::new(reason)])?);
        let stand_in = |setup: &mut Setup| setup.stand_in(stubbed().any(|label| label == setup.node.label));
        Flow::link(model, &server, resources, Some(&stand_in)).map(|flow| Self { flow, input })
    }

    /// How the input node parses. A subflow's has no domain.
    pub fn parsing(&self) -> Parsing {
        let node = &self.flow.model.nodes[self.input];
        let mut parsing = Parsing::of(node);
        if node.type_name != NodeModel::SUBFLOW_INPUT {
            parsing.domain = parsing.domain.or(Some(DomainId::BLOB));
        }
        parsing
    }
}

/// What a node's properties say of its messages.
#[derive(Default)]
pub struct Parsing {
    pub domain: Option<DomainId>,
    pub options: Options,
}

impl Parsing {
    pub fn of(node: &NodeModel) -> Self {
        let text = |name| node.properties.get(name).map_or_default(|value| Text::from(&**value));
        let (message_set, message_type) = (text("messageSetProperty"), text("messageTypeProperty"));
        let options = Options { message_set, message_type, ..Options::default() };
        let domain = match &*node.type_name {
            "SOAPInput" if text("extractSOAPBody").as_str() == "true" => Some(DomainId::XMLNSC),
            "SOAPInput" | "SOAPRequest" => Some(DomainId::SOAP),
            _ => DomainId::from_name(&text("messageDomainProperty")).ok(),
        };
        Self { domain, options }
    }
}

fn input_node(model: &FlowModel, at: Option<&str>) -> Result<usize, String> {
    let inputs: Vec<_> = (0..model.nodes.len()).filter(|&node| model.role(node) == Role::Input).collect();
    let labels: Vec<_> = inputs.iter().map(|&node| model.nodes[node].label.as_str()).collect();
    let place = match at {
        Some(at) => labels.iter().position(|label| *label == at),
        None => (inputs.len() == 1).then_some(0),
    };
    place.map(|place| inputs[place]).ok_or_else(|| format!("`at` must name one of its inputs: [{}]", labels.join(", ")))
}
