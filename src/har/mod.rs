//! Makes an audit's first files from a browser's record of one question, a HAR file. It sends nothing.
//!
//! The `file` is read as exchanges. The `route` is the request that carried the question and the
//! replies that carried the `answer`, and its `reading` says how to find another answer there. The
//! `steps` repeat each such `request`, and each earlier one that gave `tokens` for its `values`. No
//! `secret` is copied.

mod answer;
mod config;
mod file;
mod json;
mod known;
mod likeness;
mod reading;
mod request;
mod route;
mod secret;
mod steps;
mod tokens;
mod values;

use counterfoil_format::error::{Context, Result, bail};
use serde::Serialize;

use crate::record::rehearsal;
use likeness::Typed;
use secret::{Secrets, Variable};

const CONFIG: &str = "audit.toml";

/// What a saved exchange gives.
#[derive(Serialize)]
pub struct Draft {
    /// Each file's name and text.
    #[serde(skip)]
    pub files: [(&'static str, String); 2],
    /// The environment variables that the config reads.
    pub variables: Vec<Variable>,
    /// What the user must check.
    pub unsure: Vec<String>,
    /// Whether the config has a go/no-go section to fill in.
    pub needs_go_no_go: bool,
}

/// `asked` and `answered` are the question and the answer as the page showed them.
pub fn draft(har: &[u8], asked: &str, answered: &str) -> Result<Draft> {
    let (asked, answered) = (Typed::new("--asked", asked)?, Typed::new("--answered", answered)?);
    let mut har = file::read(har)?;
    let guessed = har.may_lack_secrets && tokens::restore_bearer(&mut har.exchanges);
    let asking = route::asking(&har, &asked)?;
    let secrets = Secrets::of(&har.exchanges);
    let mut plan = match known::gradio(&har.exchanges, &asking) {
        Some(app) => steps::of_gradio(&har.exchanges, app, &asked, &secrets)?,
        None => {
            let route = route::find(&har, &asking, &asked, &answered)?;
            steps::of_route(&har.exchanges, route, &asked, &secrets)?
        }
    };
    if guessed {
        plan.unsure.push("A reply gave a token that no saved request sends, so any `authorization` header below is a guess.".into());
    }
    if har.may_lack_secrets {
        plan.unsure.push(
            "Chrome and Edge leave cookies and sign-in headers out of a HAR file unless it is exported \"with \
             sensitive data\", and this one has none. If `record` gets a 401 or a 403, export it that way."
                .into(),
        );
    }
    plan.unsure.push(format!(
        "In {}, `expected` is only what the system said. Put the right answer there.",
        config::QUESTIONS
    ));
    let text = config::write(&plan);
    let table: toml::Table = text.parse().ok().ok_or("it is not TOML").or_input("the config")?;
    rehearsal::check(table["adapter"].clone())
        .map_err(|error| error.about("this exchange cannot be repeated as it was saved"))?;
    let files = [(CONFIG, text), (config::QUESTIONS, config::questions(&asked, &answered)?)];
    if let Some((name, _)) = files.iter().find(|(_, text)| secrets.is_in(text)) {
        bail!(
            Input,
            "{name} would hold a cookie or a key from the file, so nothing was written. Write the [adapter] table by hand, and keep the key in an environment variable"
        );
    }
    Ok(Draft {
        files,
        needs_go_no_go: plan.is_elsewhere,
        variables: plan.variables,
        unsure: plan.unsure,
    })
}
