//! Files that one pass hands in while the database is busy are stored together. They then share a savepoint, the check
//! of rights and the note of the change, which for a small document are a third of the work.

use std::sync::Arc;

use cairn_store::{StoreError, Transaction};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use super::filing::Filing;
use super::{Content, Filed, note_change};
use crate::changes::Author;
use crate::search::Index;
use crate::{Knowledge, KnowledgeError, Result, Role};

/// These bound how long other writes wait.
const MOST_FILES: usize = 512;
const MOST_BYTES: usize = 4 << 20;

/// Where the filings of one author gather.
#[derive(Default)]
pub(crate) struct Gathering(Mutex<Option<Group>>);

struct Group {
    /// Gone once the writer has begun on them.
    waiting: Arc<Mutex<Option<Members>>>,
    bytes: usize,
    /// Any member drives it, so that none depends on another's staying.
    storing: Storing,
}

type Members = Vec<(Filing, Content)>;
type Storing = Shared<BoxFuture<'static, Result<Arc<Outcomes>, StoreError>>>;
/// One for each member, who takes it.
type Outcomes = Mutex<Vec<Option<Result<Filed>>>>;

impl Gathering {
    pub(super) async fn store(&self, knowledge: &Knowledge, filing: Filing, content: Content) -> Result<Filed> {
        let (storing, place) = self.join(knowledge, filing, content);
        storing.await?.lock()[place].take().expect("each member has a place of its own")
    }

    fn join(&self, knowledge: &Knowledge, filing: Filing, content: Content) -> (Storing, usize) {
        let (mut open, bytes) = (self.0.lock(), content.bytes.len());
        if let Some(group) = open.as_mut().filter(|group| group.bytes + bytes <= MOST_BYTES)
            && group.storing.peek().is_none()
            && let Some(waiting) = group.waiting.lock().as_mut().filter(|waiting| waiting.len() < MOST_FILES)
        {
            group.bytes += bytes;
            waiting.push((filing, content));
            return (group.storing.clone(), waiting.len() - 1);
        }
        // An item still has its file after a power cut, and files it again. A person's upload is the only copy.
        let is_only_copy = filing.author.item.is_none();
        let waiting = Arc::new(Mutex::new(Some(vec![(filing, content)])));
        let (knowledge, members) = (knowledge.clone(), waiting.clone());
        let storing = async move {
            let (database, index) = (&knowledge.database, knowledge.index.clone());
            let work = move |transaction: &Transaction<'_>| {
                let members = members.lock().take().unwrap_or_default();
                Ok::<_, StoreError>((store_all(transaction, &*index, members)?, index.is_batch_due(transaction)?))
            };
            let (outcomes, is_batch_due) =
                if is_only_copy { database.write_durably(work).await? } else { database.write(work).await? };
            if is_batch_due {
                knowledge.catch_up().await?;
            }
            knowledge.resume_vectors();
            Ok(Arc::new(outcomes))
        };
        (open.insert(Group { waiting, bytes, storing: storing.boxed().shared() }).storing.clone(), 0)
    }
}

/// The collections that a group has changed, each with a step that did.
#[derive(Default)]
pub(super) struct Changed(Vec<(i64, Author)>);

impl Changed {
    pub fn add(&mut self, collection: i64, author: &Author) {
        if !self.0.iter().any(|(id, other)| *id == collection && other.step()[..2] == author.step()[..2]) {
            self.0.push((collection, author.clone()));
        }
    }
}

/// A member is refused before it has written anything. A fault of the database fails them all.
fn store_all(transaction: &Transaction<'_>, index: &dyn Index, members: Members) -> Result<Outcomes, StoreError> {
    let (mut opened, mut changed, mut outcomes) = (Vec::<(String, i64)>::new(), Changed::default(), Vec::new());
    for (filing, content) in members {
        let collection = match opened.iter().find(|(name, _)| *name == filing.collection) {
            Some((_, id)) => Ok(*id),
            None => filing.author.rights.open(transaction, &filing.collection, Role::Editor).map(|collection| {
                opened.push((filing.collection.clone(), collection.id));
                collection.id
            }),
        };
        outcomes.push(Some(match collection {
            Ok(collection) => Ok(filing.store(transaction, index, collection, content, &mut changed)?),
            Err(KnowledgeError::Store(fault)) => return Err(fault),
            Err(refusal) => Err(refusal),
        }));
    }
    changed.0.iter().try_for_each(|(collection, author)| note_change(transaction, *collection, author))?;
    Ok(outcomes.into())
}
