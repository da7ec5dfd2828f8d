(** * The histories of traces/litmus and specs/block-device/corners

    Values are numbered as they appear. harness/tests/claims/test_coq_litmus.py holds this file to
    those files, and the table at the end to the Rust checker's verdicts. *)
From Durcut Require Export Definitions.
Local Open Scope N_scope.

Definition just (v : value) : data := Same (Value v).
Definition nothing : data := Same Wildcard.
Definition write_plain first count d := WriteRequest first count d false false.
Definition write_fua first count d := WriteRequest first count d true false.
Definition write_preflush first count d := WriteRequest first count d false true.
Definition write_fua_preflush first count d := WriteRequest first count d true true.

Definition block_changes_between_crashes := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1));
  Invoke 11 (write_fua 0 1 (just 2)); Respond 11 nothing;
  Crash;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 2);
  Crash;
  Invoke 15 (ReadRequest 0 1); Respond 15 (just 1) ].

Definition commit_record_before_journal := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 1 (write_fua_preflush 1 1 (just 2));
  Crash;
  Invoke 13 (ReadRequest 1 1); Respond 13 (just 2);
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 0) ].

Definition discard_lands_over_later_write := History (Some 0) [
  Invoke 10 (write_plain 0 1 nothing); Respond 10 nothing;
  Invoke 11 (write_plain 0 1 (just 1)); Respond 11 nothing;
  Invoke 12 FlushRequest; Respond 12 nothing;
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 0) ].

Definition discard_reads_anything := History (Some 0) [
  Invoke 10 (write_fua 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_plain 0 1 nothing); Respond 11 nothing;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 2);
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 3) ].

Definition failed_flush := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 1 FlushRequest; Failed 1;
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 0) ].

Definition failed_write_lands_late := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1)); Failed 1;
  Invoke 12 (write_fua 0 1 (just 2)); Respond 12 nothing;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 2);
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 1) ].

Definition flush_after_failed_flush := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 1 FlushRequest; Failed 1;
  Invoke 13 FlushRequest; Respond 13 nothing;
  Crash;
  Invoke 15 (ReadRequest 0 1); Respond 15 (just 0) ].

Definition flush_skips_write_in_flight := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1));
  Invoke 2 FlushRequest; Respond 1 nothing; Respond 2 nothing;
  Crash;
  Invoke 15 (ReadRequest 0 1); Respond 15 (just 0) ].

Definition flushed_write_lost := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 FlushRequest; Respond 11 nothing;
  Crash;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 0) ].

Definition fua_covers_only_itself := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_fua 1 1 (just 2)); Respond 11 nothing;
  Crash;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 0);
  Invoke 14 (ReadRequest 1 1); Respond 14 (just 2) ].

Definition fua_survives_over_later_preflush := History (Some 0) [
  Invoke 1 (write_fua 0 1 (just 1));
  Invoke 2 (write_preflush 0 1 (just 2)); Respond 1 nothing; Respond 2 nothing;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 2);
  Crash;
  Invoke 16 (ReadRequest 0 1); Respond 16 (just 1) ].

Definition fua_write_lost := History (Some 0) [
  Invoke 10 (write_fua 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 0) ].

Definition lost_write_comes_back := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 0);
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 1) ].

Definition middle_write_survives := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_plain 0 1 (just 2)); Respond 11 nothing;
  Invoke 12 (write_plain 0 1 (just 3)); Respond 12 nothing;
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 2) ].

Definition new_then_old_read := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 1 (write_plain 0 1 (just 2));
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 2);
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 1); Respond 1 nothing ].

Definition older_write_lands_over_fua := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_fua 0 1 (just 2)); Respond 11 nothing;
  Crash;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 1) ].

Definition overlapping_fua_writes_swap := History (Some 0) [
  Invoke 1 (write_fua 0 1 (just 1));
  Invoke 2 (write_fua 0 1 (just 2)); Respond 1 nothing; Respond 2 nothing;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 1);
  Crash;
  Invoke 16 (ReadRequest 0 1); Respond 16 (just 2) ].

Definition preflush_payload_lost := History (Some 0) [
  Invoke 10 (write_preflush 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 0) ].

Definition preflush_seen_but_not_done := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 1 (write_preflush 1 1 (just 2));
  Invoke 12 (ReadRequest 1 1); Respond 12 (just 2);
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 0) ].

Definition read_does_not_make_durable := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (ReadRequest 0 1); Respond 11 (just 1);
  Crash;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 0) ].

Definition read_from_the_future := History (Some 0) [
  Invoke 10 (ReadRequest 0 1); Respond 10 (just 1);
  Invoke 11 (write_plain 0 1 (just 1)); Respond 11 nothing ].

Definition read_sees_write := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (ReadRequest 0 1); Respond 11 (just 1) ].

Definition repeated_value_hides_loss := History (Some 0) [
  Invoke 10 (write_fua 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_fua 0 1 (just 2)); Respond 11 nothing;
  Invoke 12 (write_fua 0 1 (just 1)); Respond 12 nothing;
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 1) ].

Definition request_tears_between_blocks := History (Some 0) [
  Invoke 10 (write_plain 0 2 (Each [Value 1; Value 2])); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 2); Respond 12 (Each [Value 0; Value 2]) ].

Definition rollback_seen_two_eras_later := History (Some 0) [
  Invoke 10 (write_fua 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_fua 0 1 (just 2)); Respond 11 nothing;
  Crash;
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 1) ].

Definition second_flush_joins_the_first := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 1 FlushRequest;
  Invoke 12 (write_plain 1 1 (just 2)); Respond 12 nothing;
  Invoke 2 FlushRequest; Respond 1 nothing; Respond 2 nothing;
  Crash;
  Invoke 17 (ReadRequest 0 1); Respond 17 (just 1);
  Invoke 18 (ReadRequest 1 1); Respond 18 (just 0) ].

Definition stale_read := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_plain 0 1 (just 2)); Respond 11 nothing;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 1) ].

Definition survivor_changes_within_era := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 1);
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 0) ].

Definition survivor_from_two_eras_back := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (write_plain 0 1 (just 2)); Respond 12 nothing;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 2);
  Crash;
  Invoke 15 (ReadRequest 0 1); Respond 15 (just 1) ].

Definition survivor_lost_in_second_crash := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 1);
  Crash;
  Invoke 14 (ReadRequest 0 1); Respond 14 (just 0) ].

Definition torn_block := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 2) ].

Definition unanswered_flush := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 1 FlushRequest;
  Crash;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 0) ].

Definition unflushed_write_lost := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 0) ].

Definition unflushed_write_survives := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Crash;
  Invoke 12 (ReadRequest 0 1); Respond 12 (just 1) ].

Definition unflushed_writes_reorder := History (Some 0) [
  Invoke 10 (write_plain 0 1 (just 1)); Respond 10 nothing;
  Invoke 11 (write_plain 1 1 (just 2)); Respond 11 nothing;
  Crash;
  Invoke 13 (ReadRequest 0 1); Respond 13 (just 0);
  Invoke 14 (ReadRequest 1 1); Respond 14 (just 2) ].

Definition discard_spares_its_neighbour := History (Some 0) [
  Invoke 1 (write_plain 0 2 nothing); Respond 1 nothing;
  Invoke 9 (ReadRequest 0 3); Respond 9 (Each [Value 1; Value 2; Value 3]) ].

Definition discard_survives_two_crashes := History (Some 0) [
  Invoke 1 (write_plain 0 1 nothing); Respond 1 nothing;
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 1);
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 2) ].

Definition discard_with_preflush := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1)); Respond 1 nothing;
  Invoke 1 (write_preflush 1 1 nothing); Respond 1 nothing;
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 0) ].

Definition failed_id_is_used_again := History (Some 0) [
  Invoke 1 (write_fua 0 1 (just 1)); Failed 1;
  Invoke 1 (write_plain 1 1 (just 2)); Respond 1 nothing;
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 0) ].

Definition failed_preflush_is_seen := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1)); Respond 1 nothing;
  Invoke 2 (write_preflush 1 1 (just 2)); Failed 2;
  Invoke 9 (ReadRequest 1 1); Respond 9 (just 2);
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 0) ].

Definition failed_write_lands_after_crash := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1)); Failed 1;
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 0);
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 1) ].

Definition fua_honoured_in_part := History (Some 0) [
  Invoke 1 (write_fua 0 2 (just 1)); Respond 1 nothing;
  Crash;
  Invoke 9 (ReadRequest 0 2); Respond 9 (Each [Value 1; Value 0]) ].

Definition preflush_kept_for_no_block := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1)); Respond 1 nothing;
  Invoke 2 (write_preflush 1 2 (Each [Value 2; Value 3]));
  Crash;
  Invoke 9 (ReadRequest 0 3); Respond 9 (Each [Value 0; Value 0; Value 0]) ].

Definition preflush_kept_for_one_block := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1)); Respond 1 nothing;
  Invoke 2 (write_preflush 1 2 (Each [Value 2; Value 3]));
  Crash;
  Invoke 9 (ReadRequest 0 3); Respond 9 (Each [Value 0; Value 0; Value 3]) ].

Definition read_without_data_is_no_wildcard := History None [
  Invoke 9 (ReadRequest 0 1); Respond 9 nothing;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 1);
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 2) ].

Definition read_without_data_says_nothing := History (Some 0) [
  Invoke 1 (write_plain 0 1 (just 1)); Respond 1 nothing;
  Invoke 9 (ReadRequest 0 1); Respond 9 nothing;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 1) ].

Definition unknown_initial_differs_by_block := History None [
  Invoke 9 (ReadRequest 0 2); Respond 9 (Each [Value 1; Value 2]);
  Invoke 1 (write_plain 0 1 (just 3)); Respond 1 nothing;
  Crash;
  Invoke 9 (ReadRequest 0 2); Respond 9 (Each [Value 1; Value 2]) ].

Definition unknown_initial_is_fixed := History None [
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 1);
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 2) ].

Definition unknown_initial_is_no_excuse := History None [
  Invoke 1 (write_fua 0 1 (just 1)); Respond 1 nothing;
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 2) ].

Definition unknown_initial_outlives_lost_write := History None [
  Invoke 1 (write_plain 0 1 (just 1)); Respond 1 nothing;
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 2);
  Crash;
  Invoke 9 (ReadRequest 0 1); Respond 9 (just 2) ].

Definition write_without_data_is_a_wildcard := History (Some 0) [
  Invoke 1 (write_plain 0 2 nothing); Respond 1 nothing;
  Invoke 9 (ReadRequest 0 2); Respond 9 (Each [Value 1; Value 2]);
  Invoke 9 (ReadRequest 1 1); Respond 9 (just 3) ].

(** Each history, with the models that allow it. *)
Definition litmus : list (history * list model) := [
  (block_changes_between_crashes, [DurableCut]);
  (commit_record_before_journal, []);
  (discard_lands_over_later_write, []);
  (discard_reads_anything, [DurableCut; Linux; Strict]);
  (failed_flush, [DurableCut; Linux; Strict]);
  (failed_write_lands_late, [DurableCut; Linux; Strict]);
  (flush_after_failed_flush, []);
  (flush_skips_write_in_flight, [DurableCut; Linux; Strict]);
  (flushed_write_lost, []);
  (fua_covers_only_itself, [DurableCut; Linux; Strict]);
  (fua_survives_over_later_preflush, [DurableCut; Linux]);
  (fua_write_lost, []);
  (lost_write_comes_back, []);
  (middle_write_survives, [DurableCut; Linux; Strict]);
  (new_then_old_read, []);
  (older_write_lands_over_fua, []);
  (overlapping_fua_writes_swap, [DurableCut]);
  (preflush_payload_lost, [Linux]);
  (preflush_seen_but_not_done, [DurableCut]);
  (read_does_not_make_durable, [DurableCut; Linux; Strict]);
  (read_from_the_future, []);
  (read_sees_write, [DurableCut; Linux; Strict]);
  (repeated_value_hides_loss, [DurableCut; Linux; Strict]);
  (request_tears_between_blocks, [DurableCut; Linux; Strict]);
  (rollback_seen_two_eras_later, []);
  (second_flush_joins_the_first, []);
  (stale_read, []);
  (survivor_changes_within_era, []);
  (survivor_from_two_eras_back, [DurableCut; Linux; Strict]);
  (survivor_lost_in_second_crash, []);
  (torn_block, []);
  (unanswered_flush, [DurableCut; Linux; Strict]);
  (unflushed_write_lost, [DurableCut; Linux; Strict]);
  (unflushed_write_survives, [DurableCut; Linux; Strict]);
  (unflushed_writes_reorder, [DurableCut; Linux; Strict]);
  (discard_spares_its_neighbour, []);
  (discard_survives_two_crashes, [DurableCut; Linux; Strict]);
  (discard_with_preflush, []);
  (failed_id_is_used_again, [DurableCut; Linux; Strict]);
  (failed_preflush_is_seen, [DurableCut]);
  (failed_write_lands_after_crash, []);
  (fua_honoured_in_part, []);
  (preflush_kept_for_no_block, [DurableCut; Linux; Strict]);
  (preflush_kept_for_one_block, []);
  (read_without_data_is_no_wildcard, []);
  (read_without_data_says_nothing, [DurableCut; Linux; Strict]);
  (unknown_initial_differs_by_block, [DurableCut; Linux; Strict]);
  (unknown_initial_is_fixed, []);
  (unknown_initial_is_no_excuse, []);
  (unknown_initial_outlives_lost_write, [DurableCut; Linux; Strict]);
  (write_without_data_is_a_wildcard, [DurableCut; Linux; Strict]) ].
