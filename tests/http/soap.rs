//! SOAP services and calls, and the nodes that validate.

use crate::support::{Message, Peer, Server, Site, service};

const SOAP_11: &str = "http://schemas.xmlsoap.org/soap/envelope/";
const SOAP_12: &str = "http://www.w3.org/2003/05/soap-envelope";
const INPUT: &str = "In SOAPInput urlSelector=/sums wsdlFileName=sums.wsdl";
const DOUBLE: &str = "<t:double xmlns:t='urn:sums'><n>21</n></t:double>";
const ANSWER: &str = "SET OutputRoot.SOAP.Body.{'urn:sums'}:doubled.n = InputRoot.SOAP.Body.*:double.n * 2;";

const TYPES: &str = "<s:schema xmlns:s='http://www.w3.org/2001/XMLSchema' targetNamespace='urn:types'>
  <s:complexType name='One'><s:sequence><s:element name='n' type='s:int'/></s:sequence></s:complexType>
</s:schema>";

/// The same operations are bound as B11 and as B12.
fn site() -> Site {
    let binding = |version: &str| {
        format!(
            "<binding name='B{version}' type='t:Sums'><v{version}:binding style='document'/>
               <operation name='Double'><v{version}:operation soapAction='urn:double'/>
                 <input><v{version}:body/><v{version}:header message='t:note' part='p'/></input></operation>
               <operation name='Note'><input><v{version}:body/></input></operation>
             </binding>"
        )
    };
    let names = ["double", "doubled", "note"];
    let elements = names.map(|name| format!("<s:element name='{name}' type='y:One'/>")).concat();
    let messages = names.map(|it| format!("<message name='{it}'><part name='p' element='t:{it}'/></message>")).concat();
    let (b11, b12) = (binding("11"), binding("12"));
    let wsdl = format!(
        "<definitions xmlns='http://schemas.xmlsoap.org/wsdl/' xmlns:v11='http://schemas.xmlsoap.org/wsdl/soap/'
           xmlns:v12='http://schemas.xmlsoap.org/wsdl/soap12/' xmlns:s='http://www.w3.org/2001/XMLSchema'
           xmlns:t='urn:sums' xmlns:y='urn:types' targetNamespace='urn:sums'>
         <types><s:schema targetNamespace='urn:sums'>
           <s:import namespace='urn:types' schemaLocation='types.xsd'/>{elements}</s:schema></types>{messages}
         <portType name='Sums'>
           <operation name='Double'><input message='t:double'/><output message='t:doubled'/></operation>
           <operation name='Note'><input message='t:note'/></operation>
         </portType>{b11}{b12}
         <service name='Service'><port name='P' binding='t:B11'><v11:address location='http://127.0.0.1:1/old'/></port>
         </service></definitions>"
    );
    let site = Site::new();
    site.write("app/sums.wsdl", wsdl).write("app/types.xsd", TYPES);
    site
}

fn serve(input: &str, statements: &str, reply: &str) -> (Site, Server) {
    let site = site();
    let nodes = [&*format!("{INPUT} {input}"), "Work Compute", &format!("Reply SOAPReply {reply}")];
    site.flow("Sums", "In -> Work -> Reply", &nodes).module("Work", statements);
    let server = Server::start(&site);
    (site, server)
}

fn envelope(namespace: &str, header: &str, body: &str) -> String {
    format!("<e:Envelope xmlns:e='{namespace}'><e:Header>{header}</e:Header><e:Body>{body}</e:Body></e:Envelope>")
}

fn post(server: &Server, body: &str) -> Message {
    server.call("POST /sums", &envelope(SOAP_11, "", body))
}

#[track_caller]
fn expect(reply: &Message, status: u16, parts: &[&str]) {
    assert!(reply.status() == status && parts.iter().all(|part| reply.body.contains(part)), "{reply:?}");
}

#[test]
fn a_service_answers_in_the_version_of_its_binding() {
    for (binding, own, other, media_type) in
        [("B11", SOAP_11, SOAP_12, "text/xml"), ("B12", SOAP_12, SOAP_11, "application/soap+xml")]
    {
        let (_site, server) = serve(&format!("selectedBinding={binding}"), ANSWER, "validateMaster=contentAndValue");
        let reply = server.call("POST /sums", &envelope(own, "", DOUBLE));
        let expected = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?><soapenv:Envelope xmlns:soapenv=\"{own}\"><soapenv:Body>\
             <NS1:doubled xmlns:NS1=\"urn:sums\"><n>42</n></NS1:doubled></soapenv:Body></soapenv:Envelope>"
        );
        assert_eq!(reply.outcome(), (200, &*expected));
        assert_eq!(reply.header("content-type"), Some(&*format!("{media_type}; charset=utf-8")));
        expect(&server.call("POST /sums", &envelope(other, "", DOUBLE)), 500, &["soapenv:VersionMismatch"]);
    }
}

#[test]
fn the_context_names_the_operation_and_a_one_way_one_is_accepted() {
    let statements = "DECLARE c REFERENCE TO InputRoot.SOAP.Context;
        SET OutputRoot.XMLNSC.r = c.operation || c.operationType || c.portType || c.port || c.service || c.SOAP_Version
          || InputRoot.SOAP.Header.*:note.n;";
    let (_site, server) = serve("validateMaster=none", statements, "");
    let note = "<t:note xmlns:t='urn:sums' e:mustUnderstand='1'><n>!</n></t:note>";
    let reply = server.call("POST /sums", &envelope(SOAP_11, note, DOUBLE));
    expect(&reply, 200, &["<soapenv:Body><r>DoubleREQUEST_RESPONSESumsPService1.1!</r></soapenv:Body>"]);
    assert_eq!(post(&server, note).outcome(), (202, ""));
}

#[test]
fn a_wrong_request_gets_a_fault_that_says_why() {
    let (_site, server) = serve("", ANSWER, "");
    expect(&post(&server, &DOUBLE.replace("21", "&lt;x")), 500, &["soapenv:Client", "BIP5025", "&lt;x"]);
    expect(&post(&server, "<t:doubled xmlns:t='urn:sums'><n>1</n></t:doubled>"), 500, &["Client", "no operation"]);
    expect(&post(&server, "<a>"), 500, &["soapenv:Client"]);
    expect(&server.call("POST /sums", ""), 500, &["soapenv:Client"]);
    expect(&server.call("POST /sums", DOUBLE), 500, &["not an Envelope"]);
    expect(&server.call("POST /sums|Content-Type: multipart/related", "x"), 500, &["attachments"]);
    expect(&server.call("GET /sums", ""), 405, &[]);
    expect(&server.call("GET /sums?wsdl", ""), 404, &[]);
    let with_header = |header| server.call("POST /sums", &envelope(SOAP_11, header, DOUBLE));
    expect(&with_header("<Security e:mustUnderstand='1'/>"), 500, &["soapenv:MustUnderstand"]);
    expect(&with_header("<Security e:mustUnderstand='1' e:actor='urn:other'/>"), 200, &["42"]);
    expect(&with_header("<t:note xmlns:t='urn:sums' e:mustUnderstand='1'><n>1</n></t:note>"), 200, &["42"]);
    expect(&with_header("<t:note xmlns:t='urn:sums'/>"), 500, &["BIP5025"]);
}

#[test]
fn a_flow_that_fails_tells_the_caller_only_numbers() {
    let statements = format!(
        "DECLARE n INTEGER InputRoot.SOAP.Body.*:double.n;
         IF n = 1 THEN THROW USER EXCEPTION VALUES('secret');
         ELSEIF n = 2 THEN SET OutputRoot.SOAP.Body.{{'urn:sums'}}:doubled.secret = 1;
         ELSE SET OutputRoot.SOAP.Body.{{'{SOAP_11}'}}:Fault.faultcode = 'soapenv:Server'; END IF;"
    );
    let (_site, server) = serve("", &statements, "validateMaster=contentAndValue");
    for (n, number) in [("1", "BIP2951"), ("2", "BIP5026")] {
        let reply = post(&server, &DOUBLE.replace("21", n));
        expect(&reply, 500, &["soapenv:Server", number]);
        assert!(!["secret", ".esql", "app/"].iter().any(|it| reply.body.contains(it)), "{reply:?}");
    }
    expect(&post(&server, DOUBLE), 500, &["<soapenv:Fault><faultcode>soapenv:Server</faultcode></soapenv:Fault>"]);
}

#[test]
fn the_wsdl_is_published_with_its_imports() {
    let (_site, server) = serve("allowQueryWSDL=true", ANSWER, "");
    let links = ["schemaLocation='http://example.test:1/sums?xsd=xsd0'", "location='http://example.test:1/sums'"];
    expect(&server.call("GET /sums?WSDL", ""), 200, &links);
    expect(&server.call("GET /sums?xsd=xsd0", ""), 200, &[TYPES]);
    expect(&server.call("GET /sums?xsd=types.xsd", ""), 404, &[]);
}

#[test]
fn the_envelope_comes_off_and_the_operation_chooses_a_label() {
    let statements = "SET OutputRoot.XMLNSC.r = InputRoot.XMLNSC.*:double.n * 2;";
    let header = "<h>kept</h>";
    for (wires, first, middle, is_kept) in [
        ("In -> Go, At -> Work -> Reply", "extractSOAPBody=true", "Go RouteToLabel", false),
        ("In -> Go, At -> Work -> On -> Reply", "", "Go SOAPExtract routeToOperation=true", true),
    ] {
        let (site, input) = (site(), format!("{INPUT} {first}"));
        let nodes =
            [&*input, middle, "At Label labelName=Double", "Work Compute", "On SOAPEnvelope", "Reply SOAPReply"];
        site.flow("Sums", wires, &nodes).module("Work", statements);
        let reply = Server::start(&site).call("POST /sums", &envelope(SOAP_11, header, DOUBLE));
        expect(&reply, 200, &["Body><r>42</r></"]);
        assert_eq!(reply.body.contains(header), is_kept, "{reply:?}");
    }
}

#[test]
fn an_extracted_payload_keeps_the_prefixes_of_its_envelope() {
    let site = site();
    site.flow(
        "Sums",
        "In -> Off -> Reply",
        &["In HTTPInput URLSpecifier=/sums domain=XMLNSC", "Off SOAPExtract", "Reply HTTPReply"],
    );
    let request = format!(
        "<e:Envelope xmlns:e='{SOAP_11}' xmlns:a='urn:a' xmlns:b='urn:old' xmlns:c='urn:old'>
           <e:Body xmlns:b='urn:b'><p xmlns:c='urn:c' type='a:One'/></e:Body></e:Envelope>"
    );
    let reply = Server::start(&site).call("POST /sums", &request);
    expect(&reply, 200, &[r#"<p xmlns:a="urn:a" xmlns:b="urn:b" xmlns:c="urn:c" type='a:One'/>"#]);
}

#[test]
fn an_rpc_operation_is_known_by_its_name_and_an_empty_handler_hides_no_fault() {
    let site = site();
    let wsdl = std::fs::read_to_string(site.path("app/sums.wsdl")).unwrap();
    site.write("app/sums.wsdl", wsdl.replace("'document'", "'rpc'").replace(":body/>", ":body namespace='urn:r'/>"));
    site.write("app/Empty.subflow.toml", "[nodes]\nInput = { type = 'Input' }\n");
    let nodes = [&*format!("{INPUT} validateMaster=none"), "Work Compute", "Reply SOAPReply"];
    site.flow("Sums", "In -> Work -> Reply, In.catch -> Handler", &nodes);
    let flow = std::fs::read_to_string(site.path("app/Sums.flow.toml")).unwrap();
    site.write("app/Sums.flow.toml", flow + "[nodes.Handler]\nsubflow = 'Empty.subflow.toml'\n");
    site.module("Work", "SET OutputRoot.XMLNSC.r = 6 / CAST(InputRoot.SOAP.Body.*:Double.p AS INTEGER);");
    let server = Server::start(&site);
    expect(&post(&server, "<r:Double xmlns:r='urn:r'><p>2</p></r:Double>"), 200, &["<r>3</r>"]);
    expect(&post(&server, "<r:Double xmlns:r='urn:r'><p>0</p></r:Double>"), 500, &["BIP2450"]);
    expect(&post(&server, DOUBLE), 500, &["no operation"]);
}

#[test]
fn a_caller_that_gets_no_reply_is_answered_from_the_timeout_terminal() {
    let site = site();
    let nodes = [&*format!("{INPUT} maxClientWaitTime=1"), "Late Compute", "Reply SOAPReply"];
    site.flow("Sums", "In.timeout -> Late -> Reply", &nodes);
    site.module("Late", "SET OutputRoot.BLOB.BLOB = CAST('<late/>' AS BLOB CCSID 1208);");
    expect(&post(&Server::start(&site), DOUBLE), 200, &["<soapenv:Body><late/></soapenv:Body>"]);
}

#[test]
fn a_gateway_takes_any_operation_and_another_flow_may_reply() {
    let site = site();
    let keep = "SET OutputRoot.XMLNSC.r.id = InputLocalEnvironment.Destination.SOAP.Reply.ReplyIdentifier;
        SET OutputRoot.XMLNSC.r.operation = InputRoot.SOAP.Context.operation;";
    let restore = "SET OutputRoot.XMLNSC.r = InputRoot.XMLNSC.r.operation;
        SET OutputLocalEnvironment.Destination.SOAP.Reply.ReplyIdentifier = CAST(InputRoot.XMLNSC.r.id AS BLOB);";
    let nodes = ["In SOAPInput urlSelector=/any wsdlOperationMode=gateway", "Keep Compute", "Put MQOutput queueName=Q"];
    site.flow("Front", "In -> Keep -> Put", &nodes).module("Keep", keep);
    let input = "In MQInput queueName=Q messageDomainProperty=XMLNSC";
    let nodes = [input, "Restore Compute computeMode=all", "Reply SOAPReply"];
    site.flow("Back", "In -> Restore -> Reply", &nodes).module("Restore", restore);
    let reply = Server::start(&site).call("POST /any", &envelope(SOAP_12, "", "<whatever/>"));
    expect(&reply, 200, &[SOAP_12, "<r>whatever</r>"]);
}

#[test]
fn a_request_sorts_responses_from_faults_and_from_what_is_neither() {
    let (site, peer) = (site(), Peer::start());
    for binding in ["B11", "B12"] {
        let call = "Call SOAPRequest wsdlFileName=sums.wsdl selectedOperation=Double";
        let nodes = [
            &*format!("In HTTPInput URLSpecifier=/{binding} messageDomainProperty=XMLNSC"),
            &format!("{call} selectedBinding={binding} webServiceURL={}/back", peer.url),
            "Good Compute",
            "Bad Compute",
            "Reply HTTPReply",
        ];
        site.flow(binding, "In -> Call -> Good -> Reply, Call.fault -> Bad -> Reply", &nodes);
    }
    site.module("Good", "SET OutputRoot.JSON.Data.n = InputRoot.SOAP.Body.*:doubled.n;");
    site.module("Bad", "SET OutputRoot.JSON.Data.fault = InputRoot.SOAP.Body.*:Fault.faultstring;");
    let server = Server::start(&site);
    let exchange = |path: &str, status: &str, body: &str| {
        let mut waiting = server.send(&format!("POST /{path}"), DOUBLE);
        (peer.answer(status, body), Message::read(&mut waiting))
    };
    let doubled = "<t:doubled xmlns:t='urn:sums'><n>42</n></t:doubled>";
    let (sent, reply) = exchange("B11", "200 OK", &envelope(SOAP_11, "", doubled));
    assert_eq!((sent.header("soapaction"), &*reply.body), (Some("\"urn:double\""), "{\"n\":42}"));
    assert!(sent.body.contains(SOAP_11) && sent.body.contains("<soapenv:Body><t:double "), "{sent:?}");
    let (sent, _) = exchange("B12", "200 OK", &envelope(SOAP_12, "", doubled));
    assert_eq!(sent.header("content-type"), Some("application/soap+xml; charset=utf-8; action=\"urn:double\""));
    let fault = envelope(SOAP_11, "", "<e:Fault><faultstring>no</faultstring></e:Fault>");
    assert_eq!(exchange("B11", "500 Error", &fault).1.body, "{\"fault\":\"no\"}");
    expect(&exchange("B11", "404 Not Found", "<html/>").1, 500, &["BIP3754"]);
    expect(&exchange("B11", "200 OK", &envelope(SOAP_11, "", &doubled.replace("42", "x"))).1, 500, &["BIP5025"]);
}

#[test]
fn input_compute_validate_and_output_nodes_validate() {
    let site = site();
    let element = "<s:element name='n' type='s:int'/>";
    site.write("app/n.xsd", format!("<s:schema xmlns:s='http://www.w3.org/2001/XMLSchema'>{element}</s:schema>"));
    let (on, copy) = ("validateMaster=contentAndValue", "SET OutputRoot = InputRoot;");
    service(&site, "input", &format!("messageDomainProperty=XMLNSC {on}"), copy);
    for (name, wires, middle, reply) in [
        ("compute", "In -> Copy -> Reply", format!("Copy Compute {on}"), ""),
        (
            "node",
            "In -> Check, Check.match -> Reply",
            format!("Check Validate domain=XMLNSC checkDomain=true {on}"),
            "",
        ),
        ("output", "In -> Copy -> Reply", "Copy Compute".into(), on),
    ] {
        let input = format!("In HTTPInput URLSpecifier=/{name} messageDomainProperty=XMLNSC");
        site.flow(name, wires, &[&input, &middle, &format!("Reply HTTPReply {reply}")]);
    }
    let input = format!("In HTTPInput URLSpecifier=/inherit messageDomainProperty=XMLNSC {on}");
    site.flow("inherit", "In -> Halve -> Reply", &[&input, "Halve Compute validateMaster=inherit", "Reply HTTPReply"]);
    site.module("Copy", copy).module("Halve", "SET OutputRoot.XMLNSC.n = InputRoot.XMLNSC.n || '.5';");
    let server = Server::start(&site);
    for (name, number) in [("input", "BIP5025"), ("compute", "BIP5026"), ("node", "BIP5026"), ("output", "BIP5026")] {
        assert_eq!(server.call(&format!("POST /{name}"), "<n>1</n>").outcome(), (200, "<n>1</n>"));
        expect(&server.call(&format!("POST /{name}"), "<n>x</n>"), 500, &[number]);
    }
    expect(&server.call("POST /inherit", "<n>1</n>"), 500, &["BIP5026"]);
}

#[test]
fn what_cannot_be_done_refuses_the_flow_by_name() {
    let http = "In HTTPInput URLSpecifier=/a validateMaster=content";
    for (node, reason) in [
        (format!("{INPUT} usingWsAddressing=true"), "needs WS-Addressing"),
        (format!("{INPUT} policySet=WSS10Default"), "needs WS-Security"),
        (format!("{INPUT} selectedBinding=Other"), "no SOAP binding Other"),
        (INPUT.replace("sums.wsdl", "gone.wsdl"), "gone.wsdl was not found"),
        (INPUT.into(), "cannot validate"),
        (format!("{http} messageDomainProperty=JSON"), "validation in the JSON domain"),
        (format!("{http} messageDomainProperty=XMLNSC"), "no XML schema"),
    ] {
        let site = site();
        std::fs::remove_file(site.path("app/types.xsd")).unwrap();
        site.flow("A", "In -> Reply", &[&node, "Reply SOAPReply"]);
        let report = String::from_utf8(site.run("check --support app").stdout).unwrap();
        assert!(report.starts_with("refused") && report.contains(reason), "{reason}: {report}");
    }
}
