use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;

/// The largest integer that JavaScript holds exactly.
pub const UNBOUNDED: u64 = (1 << 53) - 1;

/// A whole number from user input, whose error says what would be accepted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bounded<const MIN: u64, const MAX: u64>(pub u64);

impl<const MIN: u64, const MAX: u64> Bounded<MIN, MAX> {
    pub fn count(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl<'de, const MIN: u64, const MAX: u64> Deserialize<'de> for Bounded<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        within(&Value::deserialize(deserializer)?, MIN, MAX).map(Self).map_err(D::Error::custom)
    }
}

fn within(value: &Value, min: u64, max: u64) -> Result<u64, String> {
    match value.as_f64() {
        Some(n) if n.fract() == 0.0 && (min as f64..=max as f64).contains(&n) => Ok(n as u64),
        _ if max == UNBOUNDED => Err(format!("expected a whole number of at least {min}, got {value}")),
        _ => Err(format!("expected a whole number from {min} to {max}, got {value}")),
    }
}

#[cfg(feature = "schemars")]
impl<const MIN: u64, const MAX: u64> schemars::JsonSchema for Bounded<MIN, MAX> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Bounded_{MIN}_{MAX}").into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "integer", "minimum": MIN, "maximum": MAX })
    }
}
