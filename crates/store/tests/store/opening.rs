use std::os::unix::fs::PermissionsExt;

use cairn_store::{Database, StoreError, insert, new_id};
use tempfile::TempDir;

#[test]
fn a_new_data_folder_is_private() {
    let home = TempDir::new().unwrap();
    let folder = home.path().join("data");
    let _database = Database::open(&folder).unwrap();
    for path in [folder.join("cairn.db"), folder.join("cairn.db-wal"), folder] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn simultaneous_first_openers_all_succeed() {
    let folder = TempDir::new().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| Database::open(folder.path()).unwrap());
        }
    });
}

#[tokio::test]
async fn a_newer_database_is_refused() {
    let (folder, database) = crate::database();
    database.write(|transaction| transaction.execute(&insert("migrations", [("version", 999.into())]))).await.unwrap();
    assert!(matches!(Database::open(folder.path()), Err(StoreError::Newer { found: 999, .. })));
}

#[test]
fn a_file_that_is_no_database_is_reported_as_damaged() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("cairn.db"), "not a database, ".repeat(100)).unwrap();
    assert!(matches!(Database::open(folder.path()), Err(StoreError::Damaged(_))));
}

#[test]
fn later_ids_sort_later() {
    let ids: Vec<_> = (0..10_000).map(|_| new_id()).collect();
    assert!(ids.is_sorted_by(|earlier, later| earlier < later));
}
