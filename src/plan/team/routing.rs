//! Who may write to whom, and in whose name.

use crate::journal::team::{GROUP, HUMAN, Letter, ORCHESTRATOR, Role, SYSTEM, Team, Topology};
use crate::plan::team::{Attribution, Code, Error};
use crate::types::listed;

pub fn check_name(name: &str) -> Result<(), Error> {
    if name.chars().count() > 64 || name.contains(char::is_control) {
        Err(Error::invalid("roleName must be 1 to 64 characters on one line."))
    } else if [ORCHESTRATOR, HUMAN, GROUP, SYSTEM].iter().any(|taken| taken.eq_ignore_ascii_case(name)) {
        Err(Error::invalid(format!("The name {name} is reserved. Choose another.")))
    } else {
        Ok(())
    }
}

pub fn find<'a>(team: &'a Team, name: &str) -> Result<&'a Role, Error> {
    let unknown = || format!("There is no role {name:?}. The roles are: {}.", listed(team.names.keys()));
    team.role(name).ok_or_else(|| Error::new(Code::NotFound, unknown()))
}

/// The name under which something is written. The orchestrator may give any; a role only its own.
pub fn author(role: Option<&Role>, claimed: Option<String>) -> Result<String, Error> {
    match (role, claimed) {
        (Some(role), Some(claimed)) if claimed != role.name => {
            Err(Error::invalid(format!("You are {}, and cannot write in the name of {claimed}.", role.name)))
        }
        (Some(role), _) => Ok(role.name.clone()),
        (None, claimed) => Ok(claimed.unwrap_or_else(|| ORCHESTRATOR.into())),
    }
}

pub fn from_lead(team: &Team, mut letter: Letter, attribution: Option<Attribution>) -> Result<Letter, Error> {
    find(team, &letter.to)?;
    if letter.from == ORCHESTRATOR {
        return Ok(letter);
    }
    find(team, &letter.from)?;
    let shows_peer = match team.topology {
        Topology::ParentChild => false,
        Topology::Peer => true,
        Topology::Mixed => attribution == Some(Attribution::Peer),
    };
    letter.relayed_as = Some(if shows_peer { letter.from.clone() } else { ORCHESTRATOR.into() });
    Ok(letter)
}

pub fn from_role(team: &Team, role: &Role, mut letter: Letter) -> Result<Letter, Error> {
    if letter.to == ORCHESTRATOR {
        return Ok(letter);
    }
    if team.topology == Topology::ParentChild {
        return Err(Error::invalid("Under the parent-child topology you may write only to the orchestrator."));
    }
    if find(team, &letter.to)?.name == role.name {
        return Err(Error::invalid("You cannot write to yourself."));
    }
    let turn = role.open_turn.and_then(|task| team.turns.get(task));
    letter.hops = 1 + turn.and_then(|turn| team.letters_of(turn).map(|letter| letter.hops).min()).unwrap_or(0);
    Ok(letter)
}
