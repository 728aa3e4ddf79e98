//! Numbered records of any type within an item, such as issues or orders.

use cairn_engine::Fields;
use cairn_store::triggers::{self, EntityEvent};
use cairn_store::{Actor, Connection, ItemId, Page, Row, Transaction, UserId, insert, items, json, time};
use cairn_workspace::Fingerprint;
use jiff::Timestamp;
use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Cause, Identity};
use crate::{Knowledge, KnowledgeError, Result, names};

/// One record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Entity {
    /// From 1, among the item's entities of its type.
    pub number: u64,
    /// What it says.
    #[schema(value_type = Object)]
    pub fields: Fields,
    /// Who made it.
    pub author: UserId,
    /// When.
    pub created: Timestamp,
    /// When it last changed.
    pub updated: Timestamp,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OnDuplicate {
    #[default]
    Update,
    Skip,
    CreateNew,
}

#[derive(Deserialize)]
pub(crate) struct Create {
    type_name: String,
    args: Fields,
    #[serde(default)]
    on_duplicate: OnDuplicate,
}

#[derive(Deserialize)]
pub(crate) struct Update {
    type_name: String,
    number: u64,
    args: Fields,
}

#[derive(Serialize)]
pub(crate) struct Outcome {
    number: u64,
    created: bool,
    action: &'static str,
}

impl Outcome {
    fn of(number: u64, action: &'static str) -> Self {
        Self { number, created: action == "created", action }
    }
}

impl Knowledge {
    /// An item's entities of one type, newest first; none if `actor` may not use the item. A page begins before a number.
    pub async fn entities(&self, actor: &Actor, item: &ItemId, type_name: &str, page: &Page) -> Result<Vec<Entity>> {
        let before =
            page.before.as_deref().map(str::parse::<u64>).transpose().map_err(|_| KnowledgeError::Invalid {
                what: "`before`",
                fault: "is not a number; give that of the last entity on the previous page".to_owned(),
            })?;
        let (actor, item, type_name, size) = (actor.clone(), item.clone(), names::normalised(type_name), page.size());
        let listing = self.database.read(move |connection| {
            if items::find_for(connection, &actor, &item)?.is_none() {
                return Ok(Vec::new());
            }
            let mut query = select(of_type(&item, &type_name));
            query.and_where_option(before.map(|number| Expr::col("number").lt(number)));
            Ok(connection.all(query.order_by("number", Order::Desc).limit(size.into()), read)?)
        });
        listing.await
    }
}

fn of_type(item: &ItemId, type_name: &str) -> Expr {
    Expr::col("item_id").eq(item).and(Expr::col("type_name").eq(type_name))
}

fn select(which: Expr) -> SelectStatement {
    let columns = ["number", "fields", "author", "created", "updated", "arguments"];
    Query::select().columns(columns).from("entities").and_where(which).take()
}

fn read(row: &Row<'_>) -> cairn_store::Result<Entity> {
    Ok(Entity {
        number: row.get(0)?,
        fields: row.json(1)?,
        author: row.get(2)?,
        created: row.get(3)?,
        updated: row.get(4)?,
    })
}

/// The highest number of a type. Entities go only with their item, so every lower one exists.
pub(crate) fn last_number(connection: &Connection<'_>, item: &ItemId, type_name: &str) -> Result<u64> {
    let mut query = Query::select();
    query.expr(Expr::col("number").max()).from("entities").and_where(of_type(item, &names::normalised(type_name)));
    Ok(connection.one(&query, |row| row.get::<Option<u64>>(0))?.unwrap_or(0))
}

/// An entity that is being changed.
struct Stored {
    type_name: String,
    which: Expr,
    entity: Entity,
    arguments: Fields,
}

impl Stored {
    fn find(connection: &Connection<'_>, item: &ItemId, type_name: &str, number: u64) -> Result<Option<Self>> {
        let which = of_type(item, type_name).and(Expr::col("number").eq(number));
        let found = connection.optional(&select(which.clone()), |row| Ok((read(row)?, row.json(5)?)))?;
        Ok(found.map(|(entity, arguments)| Self { type_name: type_name.to_owned(), which, entity, arguments }))
    }

    fn save(self, transaction: &Transaction<'_>, cause: &Cause<'_>, fields: Fields) -> Result<Outcome> {
        let mut update = Query::update();
        update.table("entities").value("arguments", json(&self.arguments)?).and_where(self.which);
        let has_changed = fields != self.entity.fields;
        if has_changed {
            update.value("fields", json(&fields)?).value("updated", time(Timestamp::now()));
            announce(transaction, cause, &self.type_name, self.entity.number, false, fields)?;
        }
        transaction.execute(&update)?;
        Ok(Outcome::of(self.entity.number, if has_changed { "updated" } else { "unchanged" }))
    }
}

/// The form in which two spellings of an entity's type are equal, and in which triggers are told of it.
pub fn entity_type_key(type_name: &str) -> String {
    names::normalised(type_name)
}

fn type_key(type_name: &str) -> Result<String> {
    Ok(entity_type_key(&names::segment("the entity's type", type_name)?))
}

pub(crate) fn create(transaction: &Transaction<'_>, cause: &Cause<'_>, call: Create) -> Result<Outcome> {
    let (Cause { item, caller, .. }, type_name) = (*cause, type_key(&call.type_name)?);
    let always_new = call.on_duplicate == OnDuplicate::CreateNew;
    let subject = json!(["entity", type_name]);
    let element = Identity::of_element(caller, subject.clone()).filter(|_| !always_new);
    // With `create_new`, two elements with equal arguments are two entities, and so are two calls outside a run.
    let same_arguments = (element.is_none() && (caller.is_some() || !always_new)).then(|| {
        let key = caller.filter(|_| always_new).map(|caller| &caller.key);
        Identity::of_arguments(caller, json!([subject, key, call.args]))
    });
    let noted = match &element {
        Some(element) => element.recall(transaction, item)?,
        None => Identity::recall_in_run(transaction, cause, &subject)?,
    };
    let own = element.or_else(|| Identity::of_run(cause, &subject));

    let find = |number: Option<u64>| number.map_or(Ok(None), |it| Stored::find(transaction, item, &type_name, it));
    let earlier = match find(noted)? {
        None if caller.is_some_and(|caller| caller.is_successor) => None,
        None => {
            let noted = same_arguments.as_ref().map_or(Ok(None), |identity| identity.recall(transaction, item))?;
            // A revise may have given that entity other arguments since.
            find(noted)?.filter(|stored| stored.arguments == call.args)
        }
        found => found,
    };
    let outcome = match earlier {
        Some(mut stored) => {
            let (mut fields, skip) = (stored.entity.fields.clone(), call.on_duplicate == OnDuplicate::Skip);
            if !skip {
                apply_difference(&mut fields, &stored.arguments, &call.args);
            }
            stored.arguments = call.args;
            let outcome = stored.save(transaction, cause, fields)?;
            if skip { Outcome::of(outcome.number, "skipped") } else { outcome }
        }
        None => {
            let number = add(transaction, cause, &type_name, &call.args)?;
            // Only what this run made may be revised by it: a match by arguments is an earlier run's, and stays.
            own.map_or(Ok(()), |identity| identity.note(transaction, item, number))?;
            Outcome::of(number, "created")
        }
    };
    same_arguments.map_or(Ok(()), |identity| identity.note(transaction, item, outcome.number))?;
    Ok(outcome)
}

fn add(transaction: &Transaction<'_>, cause: &Cause<'_>, type_name: &str, fields: &Fields) -> Result<u64> {
    let (number, now) = (last_number(transaction, cause.item, type_name)? + 1, time(Timestamp::now()));
    let row = [
        ("item_id", cause.item.into()),
        ("type_name", type_name.into()),
        ("number", number.into()),
        ("fields", json(fields)?),
        ("arguments", json(fields)?),
        ("author", cause.user.into()),
        ("created", now.clone()),
        ("updated", now),
    ];
    transaction.execute(&insert("entities", row))?;
    announce(transaction, cause, type_name, number, true, fields.clone())?;
    Ok(number)
}

/// In the transaction of the change, so that no crash can leave a trigger unaware of it.
fn announce(
    transaction: &Transaction<'_>,
    cause: &Cause<'_>,
    type_name: &str,
    number: u64,
    created: bool,
    fields: Fields,
) -> Result<()> {
    let event = EntityEvent { number, created, fields, run: cause.run.cloned() };
    Ok(triggers::announce(transaction, cause.item, type_name, &event)?)
}

pub(crate) fn update(transaction: &Transaction<'_>, cause: &Cause<'_>, call: Update) -> Result<Outcome> {
    let (type_name, number) = (type_key(&call.type_name)?, call.number);
    let stored = Stored::find(transaction, cause.item, &type_name, number)?
        .ok_or(KnowledgeError::NoEntity { type_name: call.type_name, number })?;
    // A patch that is repeated after a crash must not undo what others did in between.
    let subject = json!(["patch", type_name, number]);
    if let Some(identity) = Identity::of_run(cause, &subject) {
        let patch = Fingerprint::of_json(&Value::Object(call.args.clone()));
        let patch = patch.as_bytes()[..7].iter().fold(0, |short, byte| short << 8 | u64::from(*byte));
        if Identity::recall_in_run(transaction, cause, &subject)? == Some(patch) {
            return Ok(Outcome::of(number, "unchanged"));
        }
        identity.note(transaction, cause.item, patch)?;
    }
    let mut fields = stored.entity.fields.clone();
    merge_patch(&mut fields, call.args);
    stored.save(transaction, cause, fields)
}

/// Changes only the fields in which `new` differs from `old`, so that what others wrote in the rest is kept.
fn apply_difference(fields: &mut Fields, old: &Fields, new: &Fields) {
    fields.retain(|name, _| new.contains_key(name) || !old.contains_key(name));
    let changed = new.iter().filter(|(name, value)| old.get(*name) != Some(value));
    fields.extend(changed.map(|(name, value)| (name.clone(), value.clone())));
}

/// RFC 7396.
fn merge_patch(fields: &mut Fields, patch: Fields) {
    for (name, value) in patch {
        match value {
            Value::Null => _ = fields.shift_remove(&name),
            Value::Object(inner) => {
                let mut merged = fields.get(&name).and_then(Value::as_object).cloned().unwrap_or_default();
                merge_patch(&mut merged, inner);
                fields.insert(name, merged.into());
            }
            value => _ = fields.insert(name, value),
        }
    }
}
