//! The config's `[model_judge]` table, and the request that asks that model for one judgment.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Address, Tree};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::config::Config;
use counterfoil_rules::chat::Api;
use counterfoil_rules::judgments::{self, Case, Header};
use serde_json::{Map, Value, json};
use url::Url;

use super::client::{self, Client, Reply};
use super::keys::Keys;
use super::link;
use super::pace::Interrupt;
use super::redact::Secrets;
use super::template::{Template, Turn};

const ANTHROPIC: &str = "https://api.anthropic.com";
const DEFAULT_TOKEN_LIMIT: u32 = 4096;
/// The two names of the token limit. OpenAI's reasoning models refuse the first. Mistral and older
/// versions of Azure's API refuse the second, and Ollama ignores it.
const TOKEN_LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];
const OLLAMA_PORT: u16 = 11434;

/// A model that judges answers.
pub struct ModelJudge {
    pub header: Header,
    pub url: Url,
    pub interval: Duration,
    /// How many requests may be open at once.
    pub concurrency: usize,
    timeout: Duration,
    limit: u64,
    headers: Template,
    /// Whether the server knows the token limit only by the name that the header does not use.
    renames_limit: AtomicBool,
}

impl ModelJudge {
    /// The config's model judge, if it has one.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        Keys::read(config, "model_judge", Self::read)
    }

    /// The same, refused if `harness` would never read its judgments.
    pub fn for_harness(config: &Config, harness: &Tree) -> Result<Option<Self>> {
        let judge = Self::of(config)?;
        if judge.is_some() && !HARNESSES.properties(Some(harness)).built_in {
            return Err(config.fault("only the built-in grader can use [model_judge]; remove that table, or grade without another harness"));
        }
        Ok(judge)
    }

    fn read(mut keys: Keys) -> Result<Self> {
        let api = keys.need("api", "anthropic, or openai for any compatible server")?;
        let model = keys.text("model", "the model's name at that server")?;
        // The usual key is read unasked only for its own maker's server.
        let (endpoint, default_key) = match (keys.take::<String>("endpoint")?, api) {
            (Some(endpoint), _) => (endpoint, None),
            (None, Api::Anthropic) => (ANTHROPIC.into(), Some("ANTHROPIC_API_KEY")),
            (None, Api::OpenAi) => {
                bail!(Input, "`endpoint` is missing; give the URL of the model's server")
            }
        };
        let mut url = link::parse(&endpoint)?;
        client::complete(&mut url, api);
        let parameters = parameters(&mut keys, api)?;
        let concurrency = keys.number("concurrency", 4, 1..=64u64)? as usize;
        let mut seconds = |key, default, least| {
            keys.number(key, default, least..=3600.0).map(Duration::from_secs_f64)
        };
        let interval = seconds("min_interval_seconds", 0.0, 0.0)?;
        let is_ollama = url.port() == Some(OLLAMA_PORT) || url.host_str() == Some("ollama.com");
        let judge = Self {
            renames_limit: (is_ollama && !parameters.contains_key(TOKEN_LIMITS[0])).into(),
            header: Header::new(api, model, client::public(&url).into(), parameters),
            url,
            interval,
            concurrency: if interval.is_zero() { concurrency } else { 1 },
            timeout: seconds("timeout_seconds", 300.0, 0.001)?,
            limit: keys.number("max_response_bytes", 1 << 20, 1..=client::MAX_REPLY)?,
            headers: client::headers(&mut keys, Some(api), default_key)?,
        };
        judge.headers.check(&[])?;
        keys.finish().map(|()| judge)
    }

    /// This judge's header as it is written now, and as release 0.1.0 wrote it.
    pub fn headers(&self) -> [Header; 2] {
        [self.header.clone(), self.header.as_version_1()]
    }

    pub fn secrets(&self) -> Result<Secrets> {
        let secrets = Secrets::from_env(self.headers.variables())?;
        client::check_values(&self.headers, &secrets).map(|()| secrets)
    }

    /// Asks for one judgment, as one of `open` requests. A local server may answer those in turn,
    /// so each gets the time of all.
    pub fn ask(&self, case: &Case, open: usize, secrets: &Secrets, interrupt: &Interrupt) -> Reply {
        let client = Client::new(&self.url, self.timeout * open as u32, self.limit, None);
        let headers = self.request_headers(secrets);
        let renamed = self.renames_limit.load(Ordering::Relaxed);
        let body = self.request_body(case, renamed);
        let reply = client.post(&headers, &body, secrets, interrupt);
        if self.header.api == Api::Anthropic || !refuses_token_limit(&reply, &body) {
            return reply;
        }
        self.renames_limit.store(!renamed, Ordering::Relaxed);
        client.post(&headers, &self.request_body(case, !renamed), secrets, interrupt)
    }

    fn request_headers(&self, secrets: &Secrets) -> Vec<(String, String)> {
        let mut headers = self.headers.fill_pairs(&Turn::default(), secrets);
        let value = |wanted: &str| Some(&headers.iter().find(|(name, _)| name == wanted)?.1);
        // A deployment on Azure takes a key in `api-key`, and only a JSON web token as a bearer.
        let key = value("authorization")
            .and_then(|value| value.strip_prefix("Bearer "))
            .filter(|key| !key.starts_with("eyJ") && value("api-key").is_none())
            .filter(|_| self.url.path().contains("/openai/deployments/"))
            .map(|key| ("api-key".into(), key.into()));
        headers.extend(key);
        headers
    }

    fn request_body(&self, case: &Case, rename_limit: bool) -> Value {
        let mut parameters = self.header.parameters.clone();
        let [old, new] = TOKEN_LIMITS;
        if rename_limit && self.header.api == Api::OpenAi {
            let limits = [(new, parameters.remove(old)), (old, parameters.remove(new))];
            parameters.extend(limits.into_iter().filter_map(|(name, n)| Some((name.into(), n?))));
        }
        let mut body = Value::Object(parameters);
        body["model"] = json!(self.header.model);
        let (system, user) =
            (case.aspect.instructions(), json!({"role": "user", "content": case.prompt}));
        match self.header.api {
            Api::Anthropic => (body["system"], body["messages"]) = (json!(system), json!([user])),
            Api::OpenAi => body["messages"] = json!([{"role": "system", "content": system}, user]),
        }
        body
    }
}

/// The first line of a judge's judgments.
pub fn first_line(header: &Header) -> String {
    json!(header).to_string()
}

/// What a plan holds of a judge.
pub fn address(header: &Header) -> Address {
    Address::of(first_line(header).as_bytes())
}

/// The same for all judges that give the same verdicts. A reply that was not cut off does not
/// depend on the token limit, so this is the address of version 1 with the default limit.
pub fn identity(header: &Header) -> Address {
    let mut header = header.as_version_1();
    header.parameters.retain(|name, _| !TOKEN_LIMITS.contains(&name.as_str()));
    limit_tokens(&mut header.parameters, header.api);
    address(&header)
}

/// Whether the server says that it has no field by the name that `request` gave the token limit.
fn refuses_token_limit(reply: &Reply, request: &Value) -> bool {
    const UNKNOWN: [&str; 5] =
        ["not permitted", "unrecognized", "unsupported", "not supported", "unknown"];
    let (Some(400 | 422), Err(error)) = (reply.status, &reply.body) else { return false };
    let said = error.to_string().to_lowercase();
    TOKEN_LIMITS.iter().any(|name| request.get(name).is_some() && said.contains(name))
        && UNKNOWN.iter().any(|words| said.contains(words))
}

fn limit_tokens(parameters: &mut Map<String, Value>, api: Api) {
    let [old, new] = TOKEN_LIMITS;
    if !parameters.contains_key(old) {
        let name = if api == Api::Anthropic { old } else { new };
        parameters.entry(name).or_insert(DEFAULT_TOKEN_LIMIT.into());
    }
}

/// The user's parameters, then a token limit and, unless turned off, the reply's schema.
fn parameters(keys: &mut Keys, api: Api) -> Result<Map<String, Value>> {
    let mut parameters = client::parameters(keys)?;
    limit_tokens(&mut parameters, api);
    if keys.take("json_schema")?.unwrap_or(true) {
        let schema = judgments::reply_schema();
        match api {
            Api::Anthropic => match parameters.entry("output_config").or_insert(json!({})) {
                Value::Object(output) => {
                    output.insert("format".into(), json!({"type": "json_schema", "schema": schema}))
                }
                _ => bail!(Input, "`parameters.output_config` must be a table"),
            },
            Api::OpenAi => {
                let named = json!({"name": "judgment", "strict": true, "schema": schema});
                let format = json!({"type": "json_schema", "json_schema": named});
                parameters.insert("response_format".into(), format)
            }
        };
    }
    Ok(parameters)
}
