//! A step's URL, with placeholders that can change its path and query but never its host.

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_host::{http, secrets};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Origin, Url};

use super::redact::is_credential;
use super::template::{self, Template, Turn, placeholders};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A whole URL, or text that starts with a placeholder for one that the server gives.
pub struct Link {
    text: String,
    /// Whether a name in braces that is not one of ours is sent as it stands, as release 0.1.0 sent it.
    pub keeps_braces: bool,
}

impl Link {
    /// A step's `url`: a whole one, a path from the endpoint's host, or a path below the endpoint.
    pub fn new(endpoint: &str, url: Option<&str>) -> Result<Self> {
        let endpoint = endpoint.trim().split('#').next().unwrap_or_default();
        let (base, query) = endpoint.split_once('?').unwrap_or((endpoint, ""));
        let text = match url.map(str::trim) {
            None | Some("") => endpoint.into(),
            Some(url) if url.starts_with("http://") || url.starts_with("https://") => url.into(),
            Some(url) if placeholders(url).next().is_some_and(|(at, _)| at == 0) => url.into(),
            Some(url) if url.starts_with('/') => {
                format!("{}{url}", parse(endpoint)?.origin().ascii_serialization())
            }
            Some(url) => {
                let (url, base) = (url.trim_start_matches("./"), base.trim_end_matches('/'));
                let mark =
                    if query.is_empty() { "" } else { ["?", "&"][usize::from(url.contains('?'))] };
                // The endpoint may have been given in full.
                match base.ends_with(&format!("/{url}")) {
                    true => endpoint.into(),
                    false => format!("{base}/{url}{mark}{query}"),
                }
            }
        };
        let link = Self { text, keeps_braces: false };
        link.written().map(|_| link)
    }

    /// The URL with its placeholders unfilled, unless the server gives it.
    pub fn written(&self) -> Result<Option<Url>> {
        (!self.text.starts_with('{')).then(|| parse(&self.text)).transpose()
    }

    pub fn template(&self) -> Template {
        let names = placeholders(&self.text).map(|(_, name)| name);
        let literal = names.filter(|name| self.keeps_braces && !template::TEXTS.contains(name));
        let text = literal
            .fold(self.text.clone(), |text, name| text.replace(&format!("{{{name}}}"), name));
        Template(text.into())
    }

    /// The URL as text. A value is escaped, unless it is the start of the URL.
    pub fn text(&self, turn: &Turn) -> String {
        template::fill_text(&self.text, turn, |at, value| match value {
            _ if at == 0 => value.into(),
            // These would lead out of the path, however they were escaped once.
            "." | ".." => value.replace('.', "%252E"),
            _ => utf8_percent_encode(value, RESERVED).to_string(),
        })
    }

    /// The URL for a turn, which must be at one of the `planned` hosts.
    pub fn fill(&self, turn: &Turn, endpoint: &Url, planned: &[Origin]) -> Result<Url> {
        let url = endpoint.join(&self.text(turn)).or_unfinished("the server gave a bad URL")?;
        if !planned.contains(&url.origin()) {
            bail!(
                Unfinished,
                "the server points to {}, which is not in the plan, so nothing was sent there; if \
                 it is part of the service, list it in `hosts` under [adapter]",
                url.origin().ascii_serialization()
            );
        }
        http::parse_url(url.as_str())
    }
}

/// Parses a URL of the config, refusing credentials in its query too.
pub fn parse(text: &str) -> Result<Url> {
    let url = http::parse_url(text).map_err(|error| error.about("endpoint"))?;
    let is_secret = |name: &str, value: &str| {
        (is_credential(name, value) || ["key", "sig", "auth", "pwd"].contains(&name))
            && placeholders(value).next().is_none()
    };
    if url.query_pairs().any(|(name, value)| is_secret(&name.to_lowercase(), &value))
        || secrets::find(text.as_bytes()).is_some()
    {
        bail!(
            Input,
            "the endpoint holds a credential, which would be sealed with the plan; keep it in an environment variable, and send it as a header"
        );
    }
    if url.host_str().is_some_and(|host| host.contains('{')) {
        bail!(
            Input,
            "a URL's host cannot have a placeholder, because the plan must list every host that is asked; write the host out"
        );
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(url: Option<&str>, value: &str) -> Result<String> {
        let endpoint = "https://a.example/api/?v=1";
        let turn =
            Turn { values: [("x".into(), value.into())].into_iter().collect(), ..Turn::default() };
        let base = parse(endpoint)?;
        Ok(Link::new(endpoint, url)?.fill(&turn, &base, &[base.origin()])?.into())
    }

    #[test]
    fn a_value_stays_within_its_part_of_the_url() {
        for (url, value, sent) in [
            (None, "", "/api/?v=1"),
            (Some("s/{x}:ask"), "a/../b?c#é", "/api/s/a%2F..%2Fb%3Fc%23%C3%A9:ask?v=1"),
            (Some("s/{x}/t"), "..", "/api/s/%252E%252E/t?v=1"),
            (Some("s?q={x}"), "a&b=c d", "/api/s?q=a%26b%3Dc%20d&v=1"),
            (Some("/s?token={x}"), "t", "/s?token=t"),
            (Some("{x}"), "/answers/7", "/answers/7"),
        ] {
            assert_eq!(filled(url, value), Ok(format!("https://a.example{sent}")));
        }
    }

    #[test]
    fn no_value_leads_to_another_host() {
        for value in
            ["https://b.example/", "//b.example", "http://a.example/", "https://a.example:8/"]
        {
            assert!(
                filled(Some("{x}"), value).unwrap_err().to_string().contains("not in the plan")
            );
        }
        assert!(filled(Some("{x}"), "https://me:pw@a.example/").is_err());
        assert!(filled(Some("https://{x}.example/"), "a").is_err());
    }
}
