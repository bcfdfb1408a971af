/*
 * Moves the code that an ordinary rollout never runs to the end of the static binary.
 *
 * The kernel maps a program in pieces of 64 KiB or more. So this code would otherwise be resident
 * for the sake of its neighbours, in the daemon and in each deployer pod.
 *
 * The patterns match functions' mangled names. In those, `rolloutd::check` is `rolloutd5check`, or
 * `rolloutd..check` in a trait's methods. A pattern that is out of date costs a little memory, and
 * nothing else. Cargo does not notice an edit here, so touch src/main.rs too.
 */
SECTIONS {
  .text.cold : {
    /* The command line. */
    *(.text.*rolloutd5check* .text.*rolloutd..check* .text.*rolloutd4yaml* .text.*rolloutd..yaml*)
    *(.text.*annotate_snippets* .text.*clap_complete* .text.*comfy_table* .text.*encoding_rs*)
    *(.text.*indicatif* .text.*schemars* .text.*similar*)
    *(.text.*serde_saphyr3ser* .text.*serde_saphyr..ser*)
    *(.text.*rolloutd4plan6report* .text.*rolloutd4plan7request* .text.*event_log*)
    *(.text.*rolloutd3cli6status* .text.*rolloutd3cli4list* .text.*rolloutd3cli7history*)
    *(.text.*rolloutd3cli3tag* .text.*rolloutd3cli4undo* .text.*rolloutd3cli9manifests*)
    /* Gates, registries and `oc logs`. */
    *(.text.*promql* .text.*cfgrammar* .text.*lrlex* .text.*lrpar*)
    *(.text.*aho_corasick* .text.*regex_* .text.*reqwest* .text.*tungstenite*)
    *(.text.*rolloutd8registry* .text.*rolloutd..registry* .text.*oci_spec*)
    *(.text.*egress* .text.*prometheus_api*)
    /* A kubeconfig's auth provider. */
    *(.text.*jsonpath* .text.*pest*)
    /* A panic's backtrace. */
    *(.text.*addr2line* .text.*gimli* .text.*rustc_demangle*)
  }
} INSERT AFTER .text;
