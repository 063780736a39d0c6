//! Turns a route into steps: its own requests, and each earlier one that they need.

use std::collections::BTreeSet;

use counterfoil_format::error::Result;
use counterfoil_format::text;
use counterfoil_host::http;
use serde_json::Value;
use toml::Table;

use super::config::{Plan, Step};
use super::file::Exchange;
use super::known::Gradio;
use super::likeness::Typed;
use super::request::{self, Requests};
use super::route::Route;
use super::secret::{Secrets, snake_case};
use super::tokens::{self, Token};
use super::values::Values;

/// Words in the paths of requests that only report on the page.
const REPORTS: [&str; 9] = [
    "log",
    "telemetry",
    "analytics",
    "track",
    "metric",
    "typing",
    "feedback",
    "rating",
    "heartbeat",
];
/// The fields by which a poll says how much it has seen.
const CURSORS: [&str; 6] = ["watermark", "cursor", "offset", "since", "after", "last"];

pub fn of_route(
    exchanges: &[Exchange],
    route: Route,
    asked: &Typed,
    secrets: &Secrets,
) -> Result<Plan> {
    let Route { asking, answering, mut reading, poll, unsure } = route;
    let (answer, ask) = (answering[0], &exchanges[asking]);
    let mut values = Values::new(exchanges, asked, secrets, unsure);
    values.continue_conversation(asking);
    let has_cursor = poll.is_some() && follow_cursor(&mut values, exchanges, &answering);
    let mut requests = Requests::new(values, asking);
    let mut due = BTreeSet::from([asking, answer]);
    while let Some(at) = due.iter().rev().copied().find(|at| !requests.written.contains_key(at)) {
        requests.write(at)?;
        due.extend(requests.values.sources());
        if due.len() == requests.written.len() {
            due.extend(linked(exchanges, &due, &mut requests.values, [asking, answer]));
        }
    }
    if poll.is_some() && !has_cursor {
        // Each poll then gives the whole answer so far.
        let mut pick = reading["answer"]
            .as_table()
            .cloned()
            .unwrap_or_else(|| Table::from_iter([("path".into(), reading["answer"].clone())]));
        pick.insert("mode".into(), "replace".into());
        reading.insert("answer".into(), pick.into());
    }
    if answer < asking {
        let doubt = "The page was already listening for the answer when it asked, but `record` listens only afterwards. If answers are missed, use a `command` adapter.";
        requests.values.unsure.push(doubt.into());
    }
    if answer != asking && exchanges[answer].is_stream() && !reading.contains_key("done") {
        reading.insert("quiet_seconds".into(), 10.into());
    }
    reading.extend(poll.map(|poll| ("poll".into(), poll.into())));

    let mut order = Vec::from_iter(due);
    order.sort_by_key(|at| *at == answer);
    let mut steps = Vec::new();
    for &at in &order {
        let mut keys = requests.step(at);
        let purpose = match (at == asking, at == answer) {
            (true, true) => "Asks the question, and reads the answer.",
            (true, false) => "Asks the question.",
            (false, true) => "Fetches the answer.",
            _ if at > asking => "Leads from the question to the answer.",
            _ => "Opens the conversation.",
        };
        keys.extend(reading.clone().into_iter().filter(|_| at == answer));
        let comment = format!("{purpose} It is request {} of the file.", exchanges[at].number);
        steps.push(Step { is_setup: at < asking && at != answer, comment, keys });
    }
    // The plan shows the endpoint, so it has as much of the path as never changes.
    let url = requests.written[&asking]["url"].as_str().unwrap_or_default();
    let fixed =
        url.split('?').next().unwrap_or_default().split('/').take_while(|part| !part.contains('{'));
    let endpoint = request::origin(ask) + &Vec::from_iter(fixed).join("/");
    let mut plan = plan(requests, steps, order.iter().map(|at| &exchanges[*at]), ask);
    plan.adapter.insert("kind".into(), "http".into());
    plan.adapter.insert("endpoint".into(), endpoint.into());
    Ok(plan)
}

pub fn of_gradio(
    exchanges: &[Exchange],
    app: Gradio,
    asked: &Typed,
    secrets: &Secrets,
) -> Result<Plan> {
    let ask = &exchanges[app.asking];
    let function = app.functions.first().map_or("chat", String::as_str);
    let others = match &app.functions[..] {
        [_] => String::new(),
        [] => " The file does not show its name, so check `api_name`.".into(),
        all => format!(" It has several, so check `api_name`: {}.", text::some_of(all)),
    };
    let doubt = format!(
        "This is a Gradio app, so it is asked through the function that its \"Use via API\" page lists, and not as its page asks.{others}"
    );
    // No step of the preset can capture, so every secret comes from the environment.
    let mut requests = Requests::new(Values::new(&[], asked, secrets, vec![doubt]), 0);
    let (mut headers, path) = (requests.headers(0, ask), requests.path(0, ask, &app.path));
    headers.retain(|name, _| name != "content-type");
    requests.values.given.insert("api_name".into(), function.into());
    let mut plan = plan(requests, Vec::new(), [ask].into_iter(), ask);
    plan.adapter.insert("preset".into(), "gradio".into());
    plan.adapter.insert("endpoint".into(), format!("{}{path}", request::origin(ask)).into());
    plan.adapter.extend(
        (!headers.is_empty()).then(|| ("headers".into(), request::to_toml(&headers.into()))),
    );
    Ok(plan)
}

fn plan<'a>(
    requests: Requests,
    steps: Vec<Step>,
    used: impl Iterator<Item = &'a Exchange>,
    ask: &Exchange,
) -> Plan {
    let Requests { mut adapter, values, .. } = requests;
    let used = Vec::from_iter(used);
    let hosts = BTreeSet::from_iter(
        used.iter().map(|one| request::origin(one)).filter(|host| *host != request::origin(ask)),
    );
    adapter.extend((!hosts.is_empty()).then(|| ("hosts".into(), Vec::from_iter(hosts).into())));
    adapter.extend(
        (!values.given.is_empty())
            .then(|| ("values".into(), request::to_toml(&Value::Object(values.given)))),
    );
    let copied = Vec::from_iter(values.copied.iter().map(|name| format!("{name:?}"))).join(", ");
    let copied = (!copied.is_empty()).then(|| {
        format!(
            "These fields are copied as they were saved, and will be published with the recording: {copied}. \
             If one is a secret, write {{ env = \"NAME\" }} in place of its value."
        )
    });
    let mut seen = BTreeSet::new();
    Plan {
        name: text::clip(ask.url.host_str().unwrap_or("chat"), 60).into(),
        adapter,
        steps,
        variables: values.variables,
        unsure: values
            .unsure
            .into_iter()
            .chain(copied)
            .filter(|doubt| seen.insert(doubt.clone()))
            .collect(),
        is_elsewhere: used.iter().any(|one| !http::is_loopback(&one.url)),
    }
}

/// The requests that give no token but seem needed all the same: they change something, before the
/// answer came, under an id that the steps use.
fn linked(
    exchanges: &[Exchange],
    due: &BTreeSet<usize>,
    values: &mut Values,
    [asking, answer]: [usize; 2],
) -> Vec<usize> {
    let mut found = Vec::<usize>::new();
    for (at, exchange) in exchanges.iter().enumerate().take(asking.max(answer)) {
        let words = snake_case(exchange.url.path());
        let is_report = words
            .split('_')
            .any(|word| REPORTS.contains(&word.trim_end_matches('s')) || REPORTS.contains(&word));
        let is_new = !due.iter().chain(&found).any(|own| exchanges[*own].is_like(exchange));
        if exchange.method == "POST"
            && exchange.url.origin() == exchanges[asking].url.origin()
            && tokens::can_repeat(exchange)
            && is_new
            && !is_report
            && !values.carries_question(exchange)
            && values.ids().any(|id| tokens::sends(exchange, id))
        {
            found.push(at);
            values.unsure.push(format!("Request {} of the file names the same conversation, so it is repeated. Delete its step if it is not needed.", exchange.number));
        }
    }
    found
}

/// Finds a field in which each poll sends what the reply before it gave, and has the steps do the same.
fn follow_cursor(values: &mut Values, exchanges: &[Exchange], polls: &[usize]) -> bool {
    let last = polls[polls.len() - 1];
    let earlier = (0..last).rev().find(|at| exchanges[*at].is_like(&exchanges[last]));
    let is_cursor = |name: &str| snake_case(name).split('_').any(|word| CURSORS.contains(&word));
    let query = exchanges[last].query();
    for (name, sent) in query.as_object().into_iter().flatten().filter(|(name, _)| is_cursor(name))
    {
        let given = tokens::given(exchanges, earlier.unwrap_or(last));
        let fits =
            |token: &&Token| token.name == *name || earlier.is_some() && *sent == token.value;
        if let Some(token) = given.iter().filter(fits).max_by_key(|token| token.name == *name) {
            let first = exchanges.iter().find(|own| own.is_like(&exchanges[last]));
            let start = first.map(|first| first.query()[name].clone()).filter(|start| start == "0");
            values.follow(
                name,
                Token { source: polls[0], ..token.clone() },
                start.unwrap_or("".into()),
            );
            return true;
        }
    }
    false
}
