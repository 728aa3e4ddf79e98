//! One line for each message: its name, its English and its Traditional Chinese. None can lack a translation.

macro_rules! messages {
    ($($name:ident: $english:literal, $chinese:literal;)*) => {
        pub(crate) struct Text {
            $(pub $name: &'static str,)*
        }

        pub(crate) static ENGLISH: Text = Text { $($name: $english,)* };
        pub(crate) static CHINESE: Text = Text { $($name: $chinese,)* };

        #[test]
        fn a_translation_takes_as_many_values_as_its_original() {
            $(assert_eq!($english.matches("{}").count(), $chinese.matches("{}").count(), stringify!($name));)*
        }
    };
}

messages! {
    // The frame
    tag: "en", "zh-Hant";
    other_tag: "zh-Hant", "en";
    other_language: "中文", "English";
    skip_to_content: "Skip to the content", "跳到主要內容";
    home: "Home", "首頁";
    knowledge: "Knowledge", "知識庫";
    settings: "Settings", "設定";
    needs_script: "Turn on JavaScript to make changes here.", "請啟用 JavaScript 才能進行變更。";
    offline: "The connection was lost. Trying again…", "連線中斷，正在重試…";
    unsent: "Cairn could not be reached. What you typed is still here; try again.", "無法連上 Cairn。你輸入的內容仍在，請再試一次。";
    uploading: "Uploading…", "上傳中…";
    cross_site: "This change did not come from one of Cairn's own pages, so it was not made.", "這項變更並非來自 Cairn 的頁面，因此未執行。";
    not_found: "Not found", "找不到";
    no_such_page: "There is no page at this address.", "這個網址沒有對應的頁面。";
    did_not_work: "That did not work", "操作未完成";
    sign_in: "Sign in", "登入";
    sign_in_help: "Open the link that “cairn serve” printed, or paste a token here.", "請開啟「cairn serve」印出的連結，或在此貼上權杖。";
    token: "Token", "權杖";
    token_refused: "That token is unknown or was revoked. Ask an administrator for a new one.", "權杖不存在或已撤銷，請向管理員索取新的權杖。";

    // Words that many pages use
    add: "Add", "加入";
    all: "All", "全部";
    and_more: "and {} more", "還有 {} 項";
    cancel: "Cancel", "取消";
    close: "Close", "關閉";
    confirm_delete_named: "Delete “{}”? This cannot be undone.", "要刪除「{}」嗎？此操作無法復原。";
    content: "Content", "內容";
    delete: "Delete", "刪除";
    download: "Download", "下載";
    edit: "Edit", "編輯";
    new: "New", "新";
    next: "Next", "下一頁";
    previous: "Previous", "上一頁";
    range_of: "{}–{} of {}", "第 {}–{} 項，共 {} 項";
    remove: "Remove", "移除";
    rename: "Rename", "重新命名";
    save: "Save", "儲存";
    show_more: "Show more", "顯示更多";
    source: "Source", "來源";
    title: "Title", "標題";

    // States
    not_started: "Not started", "尚未開始";
    queued: "Queued", "排隊中";
    running: "Running", "執行中";
    waiting_for_review: "Waiting for review", "等待審閱";
    done: "Done", "完成";
    done_with_failures: "Done, with failures", "完成，部分失敗";
    reused: "Reused", "沿用";
    skipped: "Skipped", "略過";
    failed: "Failed", "失敗";
    rejected: "Rejected", "已駁回";
    stopped: "Stopped", "已停止";
    count_failed: "{} failed", "{} 個失敗";
    count_reused: "{} reused", "{} 個沿用";
    count_skipped: "{} skipped", "{} 個略過";

    // Home
    waiting_for_you: "Waiting for you", "等你處理";
    nothing_waiting: "Nothing needs your review. A run that asks for one appears here.", "目前沒有待審閱的事項。需要你審閱的執行會出現在這裡。";
    review: "Review", "審閱";
    items: "Items", "項目";
    recent_items: "Recent items", "最近的項目";
    no_items: "An item holds the files for one piece of work. Create your first under “New item”.", "一個項目存放一件工作的檔案。請在「新增項目」建立第一個。";
    recent_runs: "Recent runs", "最近的執行";
    no_runs_anywhere: "Open an item, add files and press Run.", "開啟項目、加入檔案，然後按「執行」。";
    notifications: "Notifications", "通知";
    no_notifications: "You are told here when a run needs you or fails.", "執行需要你處理或失敗時，會在這裡通知你。";
    mark_all_read: "Mark all as read", "全部標為已讀";
    new_item: "New item", "新增項目";
    title_example: "March invoices", "三月份發票";
    profile: "Profile", "設定檔";
    create_item: "Create item", "建立項目";
    untitled: "Untitled", "未命名";

    // An item
    files_and_chat: "Files and chat", "檔案與對話";
    runs: "Runs", "執行紀錄";
    workflows: "Workflows", "工作流程";
    closed: "Closed", "已結案";
    run_ellipsis: "Run…", "執行…";
    latest_run: "Latest run", "最近一次執行";
    watch: "Watch", "查看";
    close_item: "Close this item", "結案";
    reopen_item: "Reopen this item", "重新開啟";
    delete_item: "Delete this item", "刪除項目";
    confirm_delete_item: "Delete this item with all of its files and runs?", "要刪除這個項目及其所有檔案與執行紀錄嗎？";
    notify_me: "Notify me of its runs", "接收執行通知";
    stop_notifying: "Stop notifying me", "停止通知";
    add_people_first: "Add people in Settings to share it with them.", "先到「設定」加入成員，即可與他們共用。";

    // Files
    files: "Files", "檔案";
    drop_here: "Drop files or folders to add them to {}", "拖放檔案或資料夾，即可加入 {}";
    choose_files: "Choose files", "選擇檔案";
    choose_folder: "Choose a folder", "選擇資料夾";
    new_file: "New file", "新增檔案";
    delete_folder: "Delete folder", "刪除資料夾";
    path: "Path", "路徑";
    cannot_show: "This file is not text, or is over 1 MiB. Download it to open it.", "這個檔案不是文字或超過 1 MiB，請下載後開啟。";
    bytes_left_out: "{} more bytes are not shown.", "另有 {} 位元組未顯示。";

    // Chat
    chat: "Chat", "對話";
    message: "Message", "訊息";
    no_messages: "Ask about this item's files, or describe a workflow to have it written.", "可以詢問這個項目的檔案，或描述需求，請助理撰寫工作流程。";
    message_placeholder: "Write a message. Shift+Enter starts a new line.", "輸入訊息，Shift+Enter 可換行。";
    message_while_running: "A run is under way. Steering it stops it first.", "執行進行中，調整方向會先停止執行。";
    send: "Send", "傳送";
    attach: "Attach", "附加檔案";
    earlier_messages: "Earlier messages", "較早的訊息";
    latest_messages: "Latest messages", "最新的訊息";
    called_tool: "Called {}", "呼叫 {}";
    tool_answered: "{} answered", "{} 已回應";
    tool_failed: "{} failed", "{} 失敗";
    map_began: "Elements: {}. Each has its own transcript on the run's page.", "共 {} 個元素，各自的紀錄請見執行頁面。";

    // A run
    what_will_run: "What will run, and why", "將執行的步驟與原因";
    preview_summary: "{} will run · {} may run · {} kept", "{} 個將執行 · {} 個可能執行 · {} 個保留";
    will_run: "Will run", "將執行";
    may_run: "May run", "可能執行";
    kept: "Kept", "保留";
    start_run: "Start the run", "開始執行";
    run_again: "Run again…", "再次執行…";
    stop: "Stop", "停止";
    history: "History", "歷次執行";
    no_runs: "Nothing has run yet. Choose a workflow and press Run.", "尚未執行過。請選擇工作流程並按「執行」。";
    diagram: "Diagram", "流程圖";
    kind_agent: "model", "模型";
    kind_command: "command", "指令";
    kind_gate: "person", "人工";
    kind_action: "action", "動作";
    kind_map: "for each", "逐一";
    kind_switch: "choice", "分支";
    case: "If {} is {}", "當 {} 為 {}";
    otherwise: "Otherwise", "其他情況";
    summary: "Summary", "摘要";
    started: "Started", "開始";
    time: "Time", "耗時";
    step: "Step", "步驟";
    steps: "Steps", "步驟";
    steps_summary: "{} ran, {} reused", "執行 {} 個，沿用 {} 個";
    tokens: "Tokens", "Token 用量";
    tokens_summary: "{} in, {} out", "輸入 {}，輸出 {}";
    cost: "Cost", "費用";
    result: "Result", "結果";
    timeline: "Timeline", "時間軸";
    started_by: "Started by {}", "由 {} 啟動";
    decided_by: "{} chose {}", "{} 選擇了「{}」";
    elements_count: "elements: {}", "{} 個元素";
    find_element: "Find an element", "尋找元素";
    no_elements: "No element matches.", "沒有符合的元素。";
    why_it_ran: "Why it ran", "執行原因";
    attempts: "Attempts", "嘗試次數";
    attempt_number: "Attempt {}", "第 {} 次嘗試";
    output: "Output", "輸出";
    files_read: "Files read", "讀取的檔案";
    files_written: "Files written", "寫入的檔案";
    made_earlier: "An earlier run made this result. See how.", "這個結果來自較早的執行，查看過程。";
    replaced_later: "A later run replaced this result. See the new one.", "這個結果已被之後的執行取代，查看新結果。";
    redo: "Redo", "重做";

    // Review and steering
    approve: "Approve", "核准";
    revise: "Revise", "退回修改";
    reject: "Reject", "駁回";
    note: "Note", "備註";
    note_optional: "Add a note, if you like", "可加上備註";
    note_for_revise: "To revise, say what should change", "若要退回修改，請說明需要調整之處";
    changed_since_approval: "Changed since the last approval", "上次核准後的變動";
    nothing_to_show: "This review has nothing to show beyond its question.", "這次審閱除了問題本身，沒有其他內容。";
    include: "Include", "納入";
    element: "Element", "元素";
    changed: "Changed", "有變動";
    corrected: "Corrected", "已更正";
    failed_elements: "Failed and left out: {}", "失敗而未納入：{} 個";
    steer_run: "Steer the run", "調整方向";
    steer_help: "Say what should be different. You see a plan before anything changes.", "說明想改變的地方。變更前會先讓你確認計畫。";
    instruction: "Instruction", "指示";
    instruction_example: "Use a formal tone and redo the draft", "改用正式語氣並重寫草稿";
    propose_plan: "Propose a plan", "提出計畫";
    steer_plan: "Apply this plan?", "要套用這個計畫嗎？";
    runs_again: "Runs again", "重新執行";
    instruct_again: "Instruct again", "重下指示";

    // Workflows
    no_workflows: "This item has no workflow yet. Copy a template to begin.", "這個項目還沒有工作流程，可以從複製範本開始。";
    from_profile: "Profile", "設定檔";
    from_item: "This item", "本項目";
    new_workflow: "New workflow", "新增工作流程";
    workflow_id: "Name", "名稱";
    saves_a_copy: "This workflow is the profile's. Saving gives this item its own copy.", "這是設定檔的工作流程，儲存後本項目會有自己的副本。";
    no_problems: "No problems", "沒有問題";
    line_number: "Line {}", "第 {} 行";
    templates: "Templates", "範本";
    triggers: "Triggers", "觸發條件";
    no_triggers: "A workflow with “triggers” can start on a schedule, when files arrive or when an entity changes.", "設有「triggers」的工作流程可依排程、在檔案送達或實體變更時自動開始。";
    arm: "Arm", "啟用";
    disarm: "Disarm", "停用";
    confirm_arm: "Arm this workflow? It will run unattended, in your name, until it is disarmed.", "要啟用嗎？在停用之前，這個工作流程會以你的名義自動執行。";
    armed_as: "Armed, runs as {}", "已啟用，以 {} 的名義執行";
    not_armed: "Not armed", "未啟用";
    suspended: "Suspended", "已暫停";
    next_times: "Next, in your time zone", "接下來（你的時區）";
    times_if_armed: "If armed, in your time zone", "啟用後（你的時區）";
    earlier_firings: "Earlier", "更早的紀錄";
    no_templates: "No templates are installed.", "尚未安裝任何範本。";
    incompatible: "Cannot run here", "無法在此執行";
    copy: "Copy", "複製";
    confirm_overwrite: "Replace this item's copy, and any changes made to it?", "要取代本項目現有的副本（含已做的修改）嗎？";

    // The knowledge base
    search: "Search", "搜尋";
    search_documents: "Search the documents", "搜尋文件";
    results: "Results", "搜尋結果";
    no_hits: "Nothing was found. Try fewer words, or other ones.", "找不到結果，請試試較少或不同的字詞。";
    collections: "Collections", "文件集";
    no_collections: "Workflows file documents into collections. Create the first below.", "工作流程會將文件歸入文件集，請在下方建立第一個。";
    collection_name: "Collection name", "文件集名稱";
    collection_counts: "Documents: {} · Cards: {}", "{} 份文件 · {} 張卡片";
    create_collection: "Create collection", "建立文件集";
    documents: "Documents", "文件";
    no_documents: "Drop documents below, or let a workflow file them.", "請將文件拖放到下方，或由工作流程歸檔。";
    versions: "Versions", "版本";
    version_number: "Version {}", "第 {} 版";
    restore: "Restore", "還原";
    move_there: "Move there", "移至該處";
    purge: "Delete every version", "刪除所有版本";
    cards: "Cards", "卡片";
    no_cards: "A card explains a term to people and models. Write the first one.", "卡片用來向人與模型解釋術語，請撰寫第一張。";
    new_card: "New card", "新增卡片";
    card_keys: "Terms, one on each line", "術語（每行一個）";
    source_number: "Source {}", "來源 {}";

    // People and tokens
    members: "Members", "成員";
    no_members: "It is not shared with anyone. Add a member below.", "尚未與任何人共用，可在下方加入成員。";
    user: "User", "使用者";
    user_name: "New member", "新成員的名稱";
    role: "Role", "角色";
    owner: "Owner", "擁有者";
    editor: "Editor", "編輯者";
    reader: "Reader", "檢視者";
    administrator: "Administrator", "管理員";
    enable: "Enable", "啟用";
    disable: "Disable", "停用";
    disabled: "Disabled", "已停用";
    signed_in_as: "Signed in as {}", "目前登入：{}";
    sign_out: "Sign out", "登出";
    my_tokens: "My tokens", "我的權杖";
    no_tokens: "A token signs in a browser or a program. Create one below.", "權杖可供瀏覽器或程式登入，請在下方建立。";
    token_label: "What the token is for", "權杖的用途";
    create_token: "Create token", "建立權杖";
    token_issued: "This token signs in {}. Copy it now: it is not shown again.", "這個權杖可登入 {}。請立即複製，之後不會再顯示。";
    revoke: "Revoke", "撤銷";
    confirm_revoke: "Revoke this token? Whatever uses it is signed out, perhaps this browser.", "要撤銷這個權杖嗎？使用它的程式或瀏覽器（可能包含目前這個）都會被登出。";
}
