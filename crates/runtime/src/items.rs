//! Making, finding, sharing and deleting items.

use std::path::Path;
use std::sync::Arc;

use cairn_knowledge::KnowledgeError;
use cairn_store::items::{self, Item, Relation};
use cairn_store::{Actor, ItemId, Page, StoreError, UserId, new_id, runs, users};
use cairn_workspace::Workspace;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::apps::{DEFAULT_PROFILE, FOLDER_APP};
use crate::hold::Hold;
use crate::run::Record;
use crate::runtime::blocking;
use crate::{Profile, Result, Runtime, RuntimeError};

const LONGEST_TITLE: usize = 500;

/// An item in the hands of a user who may use it. Make one for each request: rights are checked when it is made.
#[derive(Clone)]
pub struct ItemHandle {
    pub(crate) runtime: Runtime,
    pub(crate) actor: Actor,
    pub(crate) item: Arc<Item>,
}

/// What to change about an item. Whatever is left out stays.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemChange {
    /// A new title.
    pub title: Option<String>,
    /// Whether it is closed. Only its owner may say.
    pub closed: Option<bool>,
}

/// The people of an item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Sharing {
    /// Who may share, close and delete it.
    pub owner: UserId,
    /// Who else may use it.
    pub members: Vec<UserId>,
    /// Who else is notified about its runs.
    pub watchers: Vec<UserId>,
}

fn new_item(owner: &Actor, app: &str, profile: &str, title: &str, folder: Option<String>) -> Item {
    let now = Timestamp::now();
    Item {
        id: new_id().into(),
        app: app.to_owned(),
        profile: profile.to_owned(),
        title: title.to_owned(),
        folder,
        owner: owner.id.clone(),
        created: now,
        updated: now,
        closed: false,
    }
}

fn checked_title(title: &str) -> Result<&str> {
    if title.chars().count() > LONGEST_TITLE || title.contains(char::is_control) {
        return Err(RuntimeError::Invalid(format!("a title is one line of {LONGEST_TITLE} characters at most")));
    }
    Ok(title.trim())
}

pub(crate) fn closed() -> RuntimeError {
    RuntimeError::Conflict("this item is closed; reopen it first".into())
}

pub(crate) fn no_such_item(id: &ItemId) -> RuntimeError {
    RuntimeError::NotFound(format!("there is no item `{id}`"))
}

impl Runtime {
    /// Makes an item and seeds its workspace. The profile may be left out if the app has only one, or a `default`.
    pub async fn create_item(
        &self,
        actor: &Actor,
        app: &str,
        profile: Option<&str>,
        title: &str,
    ) -> Result<ItemHandle> {
        if app == FOLDER_APP {
            return Err(RuntimeError::BadRequest("a folder becomes an item when `cairn run` is used in it".into()));
        }
        let mut item = new_item(actor, app, profile.unwrap_or(DEFAULT_PROFILE), checked_title(title)?, None);
        let (runtime, actor, is_named) = (self.clone(), actor.clone(), profile.is_some());
        self.uninterrupted(async move {
            let (apps, root) = (runtime.apps().clone(), runtime.workspace_root(&item));
            let folder = root.clone();
            let made = async {
                let (item, collections) = blocking(move || {
                    if !is_named && let [only] = &apps.app(&item.app)?.profile_names()?[..] {
                        item.profile.clone_from(only);
                    }
                    let profile = apps.profile(&item.app, &item.profile)?;
                    let workspace = std::fs::create_dir_all(&folder).and_then(|()| Workspace::open(&folder));
                    let workspace = workspace.map_err(RuntimeError::host(&folder))?;
                    profile.seed(&workspace)?;
                    workspace.sync()?;
                    Ok((item, profile.collections))
                })
                .await?;
                runtime.provide_collections(&actor, &collections, &item).await?;
                runtime.database().write(move |transaction| Ok(items::save(transaction, &item).map(|()| item)?)).await
            };
            let item = made.await.inspect_err(|error| {
                // When a connection breaks, the item may have been stored all the same.
                if !matches!(error, RuntimeError::Store(cairn_store::StoreError::Unreachable(_))) {
                    let _ = std::fs::remove_dir_all(&root);
                }
            })?;
            Ok(runtime.handle(actor, item))
        })
        .await
    }

    async fn provide_collections(&self, actor: &Actor, names: &[String], item: &Item) -> Result<()> {
        let purpose = format!("Your item of `{}`", item.app);
        self.knowledge().provide_collections(actor, names, &purpose).await.map_err(|error| match error {
            KnowledgeError::Store(error) => error.into(),
            error => RuntimeError::Invalid(format!("the profile's `collections`: {error}")),
        })
    }

    /// An item, if `actor` may use it. One that they may not is reported as missing.
    pub async fn item(&self, actor: &Actor, id: &ItemId) -> Result<ItemHandle> {
        let (asker, wanted) = (actor.clone(), id.clone());
        let item = self.database().read(move |connection| items::find_for(connection, &asker, &wanted)).await?;
        Ok(self.handle(actor.clone(), item.ok_or_else(|| no_such_item(id))?))
    }

    /// Like [`item`](Self::item), for a URL that names its app too.
    pub async fn item_of_app(&self, actor: &Actor, app: &str, id: &ItemId) -> Result<ItemHandle> {
        Some(self.item(actor, id).await?).filter(|handle| handle.item.app == app).ok_or_else(|| no_such_item(id))
    }

    /// The item whose workspace is a user's own folder, made if need be, in the hands of the first user.
    pub async fn folder(&self, path: &Path) -> Result<ItemHandle> {
        let path = path.canonicalize().map_err(RuntimeError::host(path))?;
        let refuse = |why| RuntimeError::BadRequest(format!("{} cannot be a workspace: {why}", path.display()));
        let folder = path.to_str().ok_or_else(|| refuse("its name is not Unicode text"))?.to_owned();
        if self.settings().data.canonicalize().is_ok_and(|data| path.starts_with(data)) {
            return Err(refuse("it is within Cairn's data folder; use another folder, or set CAIRN_DATA"));
        }
        let title = path.file_name().and_then(|name| name.to_str()).unwrap_or(&folder);
        let item = new_item(&Actor::first(), FOLDER_APP, DEFAULT_PROFILE, title, Some(folder.clone()));
        let found = self.database().write(move |transaction| match items::find_by_folder(transaction, &folder)? {
            Some(known) => Ok(known),
            None => items::save(transaction, &item).map(|()| item),
        });
        Ok(self.handle(Actor::first(), found.await?))
    }

    /// The items that `actor` may use, of one app or of all, newest first.
    pub async fn items(&self, actor: &Actor, app: Option<&str>, page: Page) -> Result<Vec<Item>> {
        let (actor, app) = (actor.clone(), app.map(str::to_owned));
        Ok(self.database().read(move |connection| items::list(connection, &actor, app.as_deref(), &page)).await?)
    }

    pub(crate) fn handle(&self, actor: Actor, item: Item) -> ItemHandle {
        ItemHandle { runtime: self.clone(), actor, item: Arc::new(item) }
    }
}

impl ItemHandle {
    /// Its record, as it was when this handle was made.
    pub fn item(&self) -> &Item {
        &self.item
    }

    /// The user who holds it.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Its profile. It reads a few small files.
    pub fn profile(&self) -> Result<Profile> {
        self.runtime.apps().profile(&self.item.app, &self.item.profile)
    }

    pub(crate) fn workspace(&self) -> Result<Arc<Workspace>> {
        self.runtime.open_workspace(&self.item)
    }

    /// Takes the workspace of an item that is open to change, and gives its active run.
    pub(crate) async fn hold(&self) -> Result<(Hold, Option<Record>)> {
        let hold = self.runtime.hold(&self.item).await?;
        let id = self.item.id.clone();
        let active = self.runtime.database().read(move |connection| {
            if items::find(connection, &id)?.ok_or_else(|| no_such_item(&id))?.closed {
                return Err(closed());
            }
            Ok(runs::active(connection, &id)?)
        });
        Ok((hold, active.await?))
    }

    /// Like [`hold`](Self::hold), but refused while a run is executing or about to.
    pub(crate) async fn hold_at_rest(&self) -> Result<(Hold, Option<Record>)> {
        match self.hold().await? {
            (_, Some(active)) if active.run.status.is_executing() => Err(active.is_in_the_way()),
            held => Ok(held),
        }
    }

    fn require_owner(&self, to: &str) -> Result<()> {
        if self.actor.admin || self.actor.id == self.item.owner {
            return Ok(());
        }
        Err(RuntimeError::Forbidden(format!("only this item's owner, `{}`, may {to}", self.item.owner)))
    }

    /// Retitles, closes or reopens it. An item with an active run cannot be closed.
    pub async fn change(&self, change: ItemChange) -> Result<Item> {
        if change.closed.is_some() {
            self.require_owner("close or reopen it")?;
        }
        let title = change.title.as_deref().map(checked_title).transpose()?.map(str::to_owned);
        let id = self.item.id.clone();
        let changed = self.runtime.database().write_durably(move |transaction| {
            let item = items::find(transaction, &id)?.ok_or_else(|| no_such_item(&id))?;
            if let Some(active) = runs::active::<Record>(transaction, &id)?.filter(|_| change.closed == Some(true)) {
                return Err(active.is_in_the_way());
            }
            let (title, closed) = (title.unwrap_or(item.title), change.closed.unwrap_or(item.closed));
            let item = Item { title, closed, updated: Timestamp::now(), ..item };
            items::save(transaction, &item)?;
            Ok(item)
        });
        changed.await
    }

    /// Deletes it with its runs, conversation and workspace. A user's own folder is forgotten, never touched.
    pub async fn delete(&self) -> Result<()> {
        self.require_owner("delete it")?;
        let Self { runtime, item, .. } = self.clone();
        let deletion = async move {
            let _hold = runtime.hold_if_present(&item).await?;
            let id = item.id.clone();
            let forget = runtime.database().write_durably(move |transaction| match runs::active(transaction, &id)? {
                Some(active) => Err(Record::is_in_the_way(&active)),
                None => Ok(items::delete(transaction, &id)?),
            });
            forget.await?;
            let hosted = item.folder.is_none().then(|| runtime.workspace_root(&item)).filter(|root| root.exists());
            blocking(move || {
                hosted.map_or(Ok(()), |root| std::fs::remove_dir_all(&root).map_err(RuntimeError::host(&root)))
            })
            .await
        };
        self.runtime.uninterrupted(deletion).await
    }

    /// Its owner, members and watchers.
    pub async fn sharing(&self) -> Result<Sharing> {
        let item = self.item.clone();
        let sharing = self.runtime.database().read(move |connection| {
            Ok(Sharing {
                owner: item.owner.clone(),
                members: items::related(connection, &item.id, Relation::Member)?,
                watchers: items::related(connection, &item.id, Relation::Watcher)?,
            })
        });
        sharing.await
    }

    /// Adds or removes a member. That is for the owner, though a member may leave.
    pub async fn set_member(&self, user: &UserId, is_member: bool) -> Result<()> {
        if is_member || *user != self.actor.id {
            self.require_owner("share it")?;
        }
        let (id, user) = (self.item.id.clone(), user.clone());
        let change = self.runtime.database().write_durably(move |transaction| {
            users::find(transaction, &user)?.ok_or_else(|| crate::users::no_such_user(&user))?;
            if !is_member {
                items::relate(transaction, &id, &user, Relation::Watcher, false)?;
            }
            Ok(items::relate(transaction, &id, &user, Relation::Member, is_member)?)
        });
        change.await
    }

    /// Starts or ends the notifications about its runs for the user who holds it. The owner always gets them.
    pub async fn set_watching(&self, is_watching: bool) -> Result<()> {
        let (id, user) = (self.item.id.clone(), self.actor.id.clone());
        let change = move |transaction: &cairn_store::Transaction<'_>| -> Result<(), StoreError> {
            items::relate(transaction, &id, &user, Relation::Watcher, is_watching)
        };
        Ok(self.runtime.database().write(change).await?)
    }
}
