//! One HTTP call to a target or a judge.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::text;
use counterfoil_host::http::{self, Setback};
use counterfoil_rules::chat::Api;
use serde_json::{Map, Value, json};
use ureq::Agent;
use ureq::http::{self as wire, HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use super::keys::Keys;
use super::pace::Interrupt;
use super::reading::explanation;
use super::redact::Secrets;
use super::template::{Template, Turn};

/// The most that `max_response_bytes` can be.
pub const MAX_REPLY: u64 = 64 << 20;

/// Calls one endpoint.
pub struct Client {
    url: Url,
    timeout: Duration,
    contact: Option<String>,
    limit: u64,
}

/// What came back from one call, without secrets.
#[derive(Debug)]
pub struct Reply {
    /// The HTTP status, if one came.
    pub status: Option<u16>,
    /// Whether the server invites another try. A target is never given one.
    pub setback: Option<Setback>,
    /// The body, if the call succeeded.
    pub body: Result<String>,
}

/// A whole response to `GET`.
pub struct Page {
    pub status: u16,
    pub location: Option<String>,
    pub headers: HeaderMap,
    pub text: String,
}

pub struct Request {
    pub method: Method,
    pub url: Url,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// A response whose body is still coming.
pub struct Opened<'a> {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Body<'a>,
}

/// A body that another thread reads a little ahead, so that waiting for it can be interrupted.
pub struct Body<'a> {
    /// An empty one marks the end.
    chunks: Receiver<Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    is_over: bool,
    /// When to stop listening, as if the body ended there.
    pub deadline: Rc<Cell<Option<Instant>>>,
    interrupt: &'a Interrupt,
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 && !self.is_over {
            let chunk = self.interrupt.receive(&self.chunks, self.deadline.get())?;
            let chunk = chunk.transpose()?.unwrap_or_default();
            (self.is_over, self.chunk) = (chunk.is_empty(), Cursor::new(chunk));
        }
        self.chunk.read(buffer)
    }
}

/// An endpoint as it is recorded and locked: without its query.
pub fn public(url: &Url) -> &str {
    &url[..url::Position::AfterPath]
}

/// Adds a chat API's path to a server's address or its base URL, as the makers' clients do. Any
/// path but a documented base is taken for a whole one.
pub fn complete(url: &mut Url, api: Api) {
    let (host, path) = (url.host_str().unwrap_or_default(), url.path().trim_end_matches('/'));
    let is_azure = [".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"]
        .iter()
        .any(|domain| host.ends_with(domain));
    let rest = match (api, &Vec::from_iter(path.split('/').skip(1))[..]) {
        (Api::Anthropic, [.., "v1"]) => "messages",
        (Api::Anthropic, []) => "v1/messages",
        (Api::Anthropic, ["anthropic"]) if is_azure => "v1/messages",
        (Api::Anthropic, _) => return,
        (_, []) if is_azure => "openai/v1/chat/completions",
        (_, []) if host == "generativelanguage.googleapis.com" => "v1beta/openai/chat/completions",
        (_, []) => "v1/chat/completions",
        (_, ["openai"]) if is_azure => "v1/chat/completions",
        (_, ["models"]) if is_azure => "chat/completions",
        // The usual base, then those of Gemini, Vertex AI and a deployment on Azure.
        (_, [.., "v1"] | [.., "v1" | "v1beta", "openai"] | [.., "endpoints", "openapi"])
        | (_, [.., "openai", "deployments", _]) => "chat/completions",
        _ => return,
    };
    url.set_path(&format!("{path}/{rest}"));
}

/// Reads `headers` and, for a chat API, `api_key_env`. None may disguise the caller.
pub fn headers(keys: &mut Keys, api: Option<Api>, default_key: Option<&str>) -> Result<Template> {
    const OURS: [&str; 5] =
        ["user-agent", "host", "connection", "content-length", "transfer-encoding"];
    let given: Map<String, Value> = keys.take("headers")?.unwrap_or_default();
    let mut headers: Map<_, _> = given.into_iter().map(|(k, v)| (k.to_lowercase(), v)).collect();
    if let Some(name) = OURS.iter().find(|name| headers.contains_key(**name)) {
        bail!(
            Input,
            "the {name} header cannot be set, because Counterfoil writes it; remove it. To add your address to the user agent, use `contact`"
        );
    }
    if let Some(api) = api {
        let (name, prefix) = match api {
            Api::Anthropic => ("x-api-key", ""),
            Api::OpenAi => ("authorization", "Bearer "),
        };
        if let Some(variable) = keys.take::<String>("api_key_env")?.as_deref().or(default_key) {
            headers.entry(name).or_insert(json!({"env": variable, "prefix": prefix}));
        }
        if api == Api::Anthropic {
            headers.entry("anthropic-version").or_insert("2023-06-01".into());
        }
    }
    let headers = Template(headers.into());
    headers.check_secrets()?;
    check_values(&headers, &Secrets::masked()?)?;
    Ok(headers)
}

/// Reads `parameters`: more fields for each request to a chat API.
pub fn parameters(keys: &mut Keys) -> Result<Map<String, Value>> {
    let parameters: Map<_, _> = keys.take("parameters")?.unwrap_or_default();
    let ours = ["model", "messages", "system", "stream", "n"];
    match ours.iter().find(|name| parameters.contains_key(**name)) {
        Some(name) => bail!(
            Input,
            "`parameters` cannot set `{name}`, because Counterfoil fills that in; remove it"
        ),
        None => Template(parameters.clone().into()).check(&[]).map(|()| parameters),
    }
}

/// Refuses headers that could not be sent with these secrets in them.
pub fn check_values(headers: &Template, secrets: &Secrets) -> Result<()> {
    let pairs = headers.fill_pairs(&Turn::default(), secrets);
    pairs.iter().try_for_each(|(name, value)| header(name, value).map(drop))
}

/// A header as it is sent. The error does not repeat the value.
fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let subject = format!("the header {name:?}");
    Ok((name.parse().or_input(&subject)?, value.parse().or_input(&subject)?))
}

impl Client {
    pub fn new(url: &Url, timeout: Duration, limit: u64, contact: Option<&str>) -> Self {
        Self { url: url.clone(), timeout, contact: contact.map(Into::into), limit }
    }

    /// It is an error if the environment's proxy or root certificates cannot be used.
    pub fn agent(&self) -> Result<Agent> {
        http::agent(&self.url, self.timeout, self.contact.as_deref())
    }

    /// Posts JSON once. Only status 200 gives a body.
    pub fn post(
        &self,
        headers: &[(String, String)],
        body: &Value,
        secrets: &Secrets,
        interrupt: &Interrupt,
    ) -> Reply {
        let json = || "application/json".to_owned();
        let ours = [("content-type".into(), json()), ("accept".into(), json())];
        let headers = ours.into_iter().chain(headers.iter().cloned()).collect();
        let request = Request {
            method: Method::POST,
            url: self.url.clone(),
            headers,
            body: body.to_string(),
        };
        let Opened { status, headers, body } = match self.open(request, self.limit, interrupt) {
            Ok(opened) => opened,
            Err(error) => return Reply { status: None, setback: None, body: Err(error) },
        };
        let text = whole(body).and_then(|bytes| {
            let text = text::decode(&bytes).or_unfinished("the reply is not UTF-8 text")?;
            Ok(secrets.redact_body(text))
        });
        let (body, setback) = match status {
            200 => (text, None),
            _ => {
                let said = error_body(&text.unwrap_or_default());
                (Err(refusal(status, &headers, &said)), setback(status, &headers, &said))
            }
        };
        Reply { status: Some(status), setback, body }
    }

    /// Gets the client's URL as a public page of at most `limit` bytes, with no headers of the user's.
    pub fn get(&self, limit: u64, interrupt: &Interrupt) -> Result<Page> {
        let (headers, body) = Default::default();
        let request = Request { method: Method::GET, url: self.url.clone(), headers, body };
        let Opened { status, headers, body } = self.open(request, limit, interrupt)?;
        let bytes = if (200..300).contains(&status) { whole(body)? } else { Vec::new() };
        Ok(Page {
            status,
            location: text_of(&headers, "location").map(str::to_owned),
            headers,
            text: String::from_utf8_lossy(&bytes).into_owned(),
        })
    }

    /// Sends a request once. Its body fails after `limit` bytes, counted after decompression.
    pub fn open<'a>(
        &self,
        request: Request,
        limit: u64,
        interrupt: &'a Interrupt,
    ) -> Result<Opened<'a>> {
        let has_body = request.method != Method::GET;
        // A server may drop an idle connection just as it is reused, and nothing is ever sent twice.
        let head = wire::Request::builder().method(request.method).header("connection", "close");
        let mut head = head.uri(request.url.as_str()).body(()).or_input("the endpoint")?;
        for (name, value) in &request.headers {
            let (name, value) = header(name, value)?;
            head.headers_mut().insert(name, value);
        }
        let (agent, (opened, heads), (read, chunks)) =
            (self.agent()?, mpsc::channel(), mpsc::sync_channel(4));
        let call = move || {
            let response =
                if has_body { agent.run(head.map(|()| request.body)) } else { agent.run(head) };
            let (head, body) = match response {
                Ok(response) => response.into_parts(),
                Err(error) => return opened.send(Err(http::unanswered(&agent, error))).ok(),
            };
            opened.send(Ok(head)).ok()?;
            let (mut body, mut buffer) =
                (body.into_with_config().limit(limit).reader(), [0; 16 << 10]);
            loop {
                let chunk = body.read(&mut buffer).map(|size| buffer[..size].to_vec());
                let goes_on = chunk.as_ref().is_ok_and(|chunk| !chunk.is_empty());
                read.send(chunk.map_err(|error| http::failure(error.into())))
                    .ok()
                    .filter(|()| goes_on)?;
            }
        };
        thread::Builder::new().spawn(call).or_unfinished("cannot start a thread")?;
        let head = interrupt
            .receive(&heads, None)?
            .ok_or("it has no reply")
            .or_unfinished("the call")??;
        let body = Body {
            chunks,
            chunk: Cursor::default(),
            is_over: false,
            deadline: Rc::default(),
            interrupt,
        };
        Ok(Opened { status: head.status.as_u16(), headers: head.headers, body })
    }
}

fn whole(mut body: Body) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The JSON of a failed call. Gemini wraps it in a list.
pub fn error_body(text: &str) -> Value {
    match serde_json::from_str(text).unwrap_or_default() {
        Value::Array(items) => items.into_iter().next().unwrap_or_default(),
        other => other,
    }
}

/// Whether a chat API invites another try, and after how long.
fn setback(status: u16, headers: &HeaderMap, body: &Value) -> Option<Setback> {
    // OpenAI answers 429 for an account that is out of money too.
    if text_of(headers, "x-should-retry") == Some("false")
        || body["error"]["code"] == "insufficient_quota"
    {
        return None;
    }
    // Gemini gives the wait in the body. It and Ollama answer 503 when they are overloaded.
    let wait = |detail: &Value| {
        let seconds = detail["retryDelay"].as_str()?.strip_suffix('s')?;
        Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
    };
    let in_body = body["error"]["details"].as_array().into_iter().flatten().find_map(wait);
    Some(match Setback::of(status, headers)? {
        Setback::Passing if status != 503 => Setback::Passing,
        Setback::Passing => Setback::Busy(in_body),
        Setback::Busy(in_head) => Setback::Busy(in_head.or(in_body)),
    })
}

/// Words a status other than 200, with the server's own explanation.
pub fn refusal(status: u16, headers: &HeaderMap, body: &Value) -> Error {
    let mut message = format!("the server answered {status}");
    message += match status {
        202 => ", so the answer is still to come; fetch it in a step that polls",
        300..=399 => ", a redirect, which is not followed; correct the endpoint",
        401 => ", so check the credentials",
        403 => {
            ", so check the credentials, or if a firewall turns away only this question, put blocked = '$.status == 403' under [adapter]"
        }
        429 | 503 | 529 => ", so it wants fewer requests or none for now",
        _ => "",
    };
    if let Some(when) = text_of(headers, "retry-after") {
        message += &format!(" (Retry-After: {when})");
    }
    if let Some(reason) = explanation(body) {
        message += &format!(": {reason}");
    }
    Error::Unfinished(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_documented_base_url_is_completed_and_a_whole_one_is_kept() {
        let (gemini, azure) =
            ("https://generativelanguage.googleapis.com", "https://r.openai.azure.com");
        for (api, server, given, sent) in [
            (Api::OpenAi, "https://api.mistral.ai", "", "/v1/chat/completions"),
            (Api::OpenAi, "http://localhost:11434", "/v1/", "/v1/chat/completions"),
            (Api::OpenAi, gemini, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
            (Api::OpenAi, gemini, "/", "/v1beta/openai/chat/completions"),
            (Api::OpenAi, azure, "/", "/openai/v1/chat/completions"),
            (Api::OpenAi, azure, "/openai/v1/", "/openai/v1/chat/completions"),
            (
                Api::OpenAi,
                azure,
                "/openai/deployments/d?api-version=2024-10-21",
                "/openai/deployments/d/chat/completions?api-version=2024-10-21",
            ),
            (Api::OpenAi, "https://a.example", "/v1/chat/completions", "/v1/chat/completions"),
            (Api::OpenAi, "https://a.example", "/ask/openai/", "/ask/openai/"),
            (Api::Anthropic, "https://api.anthropic.com", "", "/v1/messages"),
            (Api::Anthropic, azure, "/anthropic", "/anthropic/v1/messages"),
        ] {
            let mut url = Url::parse(&format!("{server}{given}")).unwrap();
            complete(&mut url, api);
            assert_eq!(url.as_str(), format!("{server}{sent}"));
        }
    }

    #[test]
    fn each_makers_error_gives_its_reason_and_whether_to_try_again() {
        let busy = |seconds: Option<u64>| Some(Setback::Busy(seconds.map(Duration::from_secs)));
        for (status, body, expected) in [
            (
                429,
                r#"[{"error": {"message": "Why", "details": [{}, {"retryDelay": "38s"}]}}]"#,
                busy(Some(38)),
            ),
            (429, r#"{"error": {"message": "Why", "code": "insufficient_quota"}}"#, None),
            (
                529,
                r#"{"type": "error", "error": {"type": "overloaded_error", "message": "Why"}}"#,
                busy(None),
            ),
            (503, r#"{"error": "Why"}"#, busy(None)),
            (
                500,
                r#"{"object": "error", "message": "Why", "error": null}"#,
                Some(Setback::Passing),
            ),
            (422, r#"{"object": "error", "message": {"detail": [{"msg": "Why"}]}}"#, None),
            (401, r#"{"statusCode": 401, "message": "Why"}"#, None),
        ] {
            let (headers, said) = (HeaderMap::new(), error_body(body));
            assert!(refusal(status, &headers, &said).to_string().contains("Why"), "{body}");
            assert_eq!(setback(status, &headers, &said), expected, "{body}");
        }
        let never = HeaderMap::from_iter([header("x-should-retry", "false").unwrap()]);
        assert_eq!(setback(529, &never, &Value::Null), None);
    }
}
