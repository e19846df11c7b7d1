//! HTTPS between two servers, with certificates that are made here.

use crate::support::{Server, Site, relay, service};

/// Writes `NAME.crt` and `NAME.key` to each site.
fn certify(sites: [&Site; 2], name: &str, host: &str) {
    let made = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
    for site in sites {
        site.write(&format!("{name}.crt"), made.cert.pem())
            .write(&format!("{name}.key"), made.signing_key.serialize_pem());
    }
}

#[test]
fn each_side_verifies_the_other() {
    let (near, far) = (Site::new(), Site::new());
    for (name, host) in
        [("server", "127.0.0.1"), ("stranger", "127.0.0.1"), ("misnamed", "other.test"), ("client", "client.test")]
    {
        certify([&near, &far], name, host);
    }
    service(&far, "a", "useHTTPS=true", "SET OutputRoot.XMLNSC.by = InputRoot.HTTPInputHeader.\"X-Scheme\";");
    let call = |shown: &str, demands: &str, trusted: &str, properties: &str| {
        far.write(
            "esql.toml",
            format!("[http]\nhttps-port = 0\ncertificate = '{shown}.crt'\nkey = '{shown}.key'\n{demands}"),
        );
        let far = Server::start(&far);
        relay(&near, "a", &format!("URLSpecifier=https://{}/a {properties}", far.address));
        let identity = "identities.me = { certificate = 'client.crt', key = 'client.key' }";
        let reply = Server::start(near.write("esql.toml", format!("[http]\n{trusted}\n{identity}"))).call("GET /a", "");
        assert!(reply.body == "<by>https</by>" || reply.body.contains("SocketException"), "{reply:?}");
        reply.status()
    };
    let (trusted, demands) = ("ca-file = 'server.crt'", "client-ca-file = 'client.crt'");
    assert_eq!(call("server", "", trusted, ""), 200);
    assert_eq!(call("server", "", trusted, "allowedCiphers=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"), 200);
    assert_eq!(call("server", "", "", ""), 500);
    assert_eq!(call("stranger", "", trusted, ""), 500);
    assert_eq!(call("misnamed", "", "ca-file = 'misnamed.crt'", "hostnameChecking=false"), 500);
    assert_eq!(call("server", demands, trusted, ""), 500);
    assert_eq!(call("server", demands, trusted, "keyAlias=me protocol=TLSv1.3"), 200);
}

#[test]
fn https_without_a_certificate_does_not_start() {
    let site = Site::new();
    service(&site, "a", "useHTTPS=true", "");
    assert!(Server::start(&site).log.contains("HTTPS needs a certificate and a key"));
}
