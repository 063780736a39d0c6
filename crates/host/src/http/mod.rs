//! The one way this crate speaks HTTP: under its own name, within a time limit, and
//! only to the address it was given.

mod backoff;
mod proxy;
mod retry;
mod roots;

use std::time::Duration;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::text;
use ureq::http::Response;
use ureq::tls::TlsConfig;
use ureq::{Agent, Body, ProxyProtocol};
use url::{Host, Url};

pub use backoff::{Backoff, Setback};
pub use retry::{RetryingClient, waiting_pool};

/// The name that robots.txt knows this program by.
pub const PRODUCT: &str = "counterfoil";

/// The most requests that wait on one host of files at a time.
pub const IN_FLIGHT: usize = 16;

/// Parses an `http` or `https` URL. No error repeats the text, which may hold a password.
pub fn parse_url(text: &str) -> Result<Url> {
    let mut url = Url::parse(text).or_input("not a URL such as https://example.org/path")?;
    if !matches!(url.scheme(), "http" | "https") {
        bail!(Input, "the URL must start with http:// or https://");
    }
    if !url.username().is_empty() || url.password().is_some() {
        bail!(Input, "the URL holds a user name or password; take it out");
    }
    url.set_fragment(None);
    Ok(url)
}

/// Whether the URL names this machine. No name is looked up to decide it.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// `counterfoil/VERSION`, then the contact as a comment that it cannot close.
pub fn user_agent(contact: Option<&str>) -> String {
    let name = format!("{PRODUCT}/{}", env!("CARGO_PKG_VERSION"));
    let Some(contact) = contact else { return name };
    let plain = |byte: u8| matches!(byte, b' '..=b'~') && !b"()\\".contains(&byte);
    let spell = |byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    format!("{name} (+{})", contact.bytes().map(spell).collect::<String>())
}

/// A client for the server at `url`. It follows no redirect and returns every status as a
/// response. `timeout` bounds each whole call, from the name lookup to the body's last byte.
/// It is an error if the environment names a proxy or root certificates that cannot be used.
pub fn agent(url: &Url, timeout: Duration, contact: Option<&str>) -> Result<Agent> {
    let proxy = proxy::for_url(url, |name| std::env::var_os(name))?;
    let mut tls = TlsConfig::builder();
    if url.scheme() == "https"
        || proxy.as_ref().is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https)
    {
        tls = tls.root_certs(roots::TRUSTED.clone()?);
    }
    let config = Agent::config_builder()
        .user_agent(user_agent(contact))
        .timeout_global(Some(timeout))
        .max_idle_connections(IN_FLIGHT)
        .max_idle_connections_per_host(IN_FLIGHT)
        .max_redirects(0)
        .http_status_as_error(false);
    Ok(config.proxy(proxy).tls_config(tls.build()).build().new_agent())
}

/// Reads a body of at most `limit` bytes, counted after decompression.
pub fn read_body(response: &mut Response<Body>, limit: u64) -> Result<Vec<u8>> {
    response.body_mut().with_config().limit(limit).read_to_vec().map_err(failure)
}

/// Words a call that got no reply, and names the proxy that it went through.
pub fn unanswered(agent: &Agent, error: ureq::Error) -> Error {
    match agent.config().proxy() {
        Some(proxy) => {
            failure(error).about(format_args!("by the proxy {}:{}", proxy.host(), proxy.port()))
        }
        None => failure(error),
    }
}

/// Words a failed call, without its URL, whose query may hold a signature.
pub fn failure(error: ureq::Error) -> Error {
    Error::Unfinished(match error {
        // rustls's error comes wrapped in several ways, and only its words are the same in all.
        _ if error.to_string().contains("UnknownIssuer") => format!(
            "the server's certificate is from an authority that is not trusted here; if that is \
             your office's, add its root to the system's, or name it in {}",
            roots::FILE
        ),
        ureq::Error::Timeout(_) => "the server did not answer in time".into(),
        ureq::Error::BodyExceedsLimit(limit) => format!("the reply is over {limit} bytes"),
        ureq::Error::BadUri(_) => "the URL cannot be used".into(),
        ureq::Error::Io(cause) => format!("the connection failed: {cause}"),
        other => text::line(&other.to_string()).into_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_refused_and_not_repeated() {
        for url in [
            "https://me:hunter2@example.org/",
            "https://hunter2@example.org/",
            "ftp://me:hunter2@example.org/",
            "https://me:hunter2@exa mple.org/",
            "hunter2:x@example.org",
        ] {
            assert!(!parse_url(url).unwrap_err().to_string().contains("hunter2"), "{url}");
        }
    }

    #[test]
    fn only_this_machine_is_loopback() {
        let loopback = |host| is_loopback(&parse_url(&format!("http://{host}/")).unwrap());
        assert!(["127.0.0.1:80", "127.9.9.9", "[::1]", "LOCALHOST"].into_iter().all(loopback));
        let others = ["localhost.example.org", "127.0.0.1.example.org", "192.0.2.1"];
        assert!(!others.into_iter().any(loopback));
    }

    #[test]
    fn a_contact_cannot_pose_as_another_product() {
        let agent = user_agent(Some("a@example.org) Mozilla/5.0 (\r\n"));
        assert!(agent.ends_with(" (+a@example.org%29 Mozilla/5.0 %28%0D%0A)"), "{agent}");
    }
}
