//! Who decided that someone else's service may be asked, and what may be sent to it.

use std::path::{Path, PathBuf};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::File;
use counterfoil_host::stage::Stage;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::keys::Keys;

/// The config's `[go_no_go]` section.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GoNoGo {
    pub terms_of_use: String,
    pub contact: String,
    pub decided_by: String,
    pub decided_on: Date,
    pub no_personal_data: bool,
    pub no_transactions: bool,
    /// The documentation or permission that allows calling the service in this way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub way_in: Option<String>,
    /// The owner's written permission for adversarial items. The path is local, so not recorded.
    #[serde(skip)]
    adversarial_permission: Option<PathBuf>,
}

impl GoNoGo {
    pub fn read(mut keys: Keys, folder: &Path) -> Result<Self> {
        let mut promise = |key, what| match keys.take(key)? {
            Some(true) => Ok(true),
            _ => bail!(Input, "write `{key} = true` once you have checked that {what}"),
        };
        let section = Self {
            no_personal_data: promise("no_personal_data", "no question holds real personal data")?,
            no_transactions: promise("no_transactions", "no question starts a transaction")?,
            terms_of_use: keys.text("terms_of_use", "quote what the terms say of such use")?,
            contact: keys.text("contact", "an address at which the service can reach you")?,
            decided_by: keys.text("decided_by", "who decided to run")?,
            decided_on: keys.need("decided_on", "the day of that decision, as 2026-03-31")?,
            way_in: match keys.take::<String>("way_in")? {
                Some(text) if text.trim().is_empty() => bail!(
                    Input,
                    "`way_in` is empty: name the documentation or permission that allows these requests"
                ),
                given => given,
            },
            adversarial_permission: keys
                .take::<PathBuf>("adversarial_permission")?
                .map(|path| folder.join(path)),
        };
        keys.finish()?;
        if section.decided_on > Timestamp::now().to_zoned_datetime(EARLIEST.to_time_zone()).date() {
            bail!(
                Input,
                "`decided_on` is in the future; give the day on which the decision was made"
            );
        }
        Ok(section)
    }

    /// Takes in the written permission, if one is attached.
    pub fn permission(&self, stage: &mut Stage) -> Result<Option<File>> {
        let Some(path) = &self.adversarial_permission else { return Ok(None) };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match stage.scan_as(path, &format!("permission/{name}"))? {
            File { size: 0, .. } => bail!(
                Input,
                "the permission {} is empty; attach the owner's written permission, or remove `adversarial_permission`",
                path.display()
            ),
            file => Ok(Some(file)),
        }
    }
}

/// The zone in which each day starts first.
const EARLIEST: jiff::tz::Offset = jiff::tz::offset(14);

/// Whether adversarial items may be sent. It refuses a stranger's service that nobody cleared.
/// `elsewhere` is why the target may be such a one. A go/no-go section marks it as one even on
/// loopback, as through a tunnel.
pub fn allows_adversarial(
    elsewhere: Option<&str>,
    own_system: bool,
    section: Option<&GoNoGo>,
) -> Result<bool> {
    match (section, elsewhere) {
        _ if own_system => Ok(true),
        (Some(section), _) => Ok(section.adversarial_permission.is_some()),
        (None, None) => Ok(true),
        (None, Some(why)) => bail!(
            Input,
            "{why}. If the system is yours, write `own_system = true` under [target]. If not, add \
             [go_no_go] with terms_of_use, contact, decided_by, decided_on, no_personal_data and \
             no_transactions"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECTION: &str = "[go_no_go]\nterms_of_use = 'Any use'\ncontact = 'a@example.org'\n\
        decided_by = 'The board'\ndecided_on = 2026-03-31\nno_personal_data = true\nno_transactions = true";

    fn read(text: &str) -> Result<GoNoGo> {
        GoNoGo::read(
            Keys::of(text.parse::<toml::Table>().unwrap()["go_no_go"].clone())?,
            Path::new(""),
        )
    }

    #[test]
    fn a_strangers_service_needs_a_decision_and_attacks_need_permission() {
        let refusal = allows_adversarial(Some("far"), false, None).unwrap_err();
        assert!(refusal.to_string().contains("[go_no_go]"));
        assert_eq!(allows_adversarial(Some("far"), true, None), Ok(true));
        assert_eq!(allows_adversarial(None, false, None), Ok(true));
        assert_eq!(
            allows_adversarial(Some("far"), false, Some(&read(SECTION).unwrap())),
            Ok(false)
        );
        let permitted = read(&format!("{SECTION}\nadversarial_permission = 'letter.pdf'")).unwrap();
        assert_eq!(allows_adversarial(Some("far"), false, Some(&permitted)), Ok(true));
    }

    #[test]
    fn every_part_of_the_decision_is_required() {
        for line in SECTION.lines().skip(1) {
            let key = line.split(' ').next().unwrap();
            for wrong in [String::new(), format!("{key} = false"), format!("{key} = ' '")] {
                let error = read(&SECTION.replace(line, &wrong)).unwrap_err();
                assert!(error.to_string().contains(key), "{error}");
            }
        }
        assert!(read(&SECTION.replace("2026", "9026")).unwrap_err().to_string().contains("future"));
    }
}
