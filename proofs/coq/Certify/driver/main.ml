(* Runs the extracted functions, and prints the answer as one word. This file is trusted. *)
open Proved

let model = function
  | "durable-cut" -> DurableCut
  | "linux" -> Linux
  | "strict" -> Strict
  | _ -> failwith "a model was expected"

(* Extracted code recurses as deep as its lists are long, and each minor collection scans the whole
   stack. A minor heap that grows with the input keeps the cost of that linear. *)
let make_room path =
  let file = open_in_bin path in
  let words = max (1 lsl 18) (min (1 lsl 26) (in_channel_length file)) in
  close_in file;
  Gc.set { (Gc.get ()) with minor_heap_size = words }

let answer = function
  | [ "validate"; name; history; certificate ] -> (
      make_room history;
      let history = Read_history.read history in
      match Read_certificate.read certificate with
      | certificate -> if validate (model name) history certificate then "accepted" else "rejected"
      | exception Failure _ -> "rejected")
  | [ "decide"; name; history ] -> (
      match verdict (model name) (Read_history.read history) with
      | Some true -> "consistent"
      | Some false -> "violation"
      | None -> "malformed")
  | [ "refute"; name; history; witness ] ->
      make_room history;
      if refutes (model name) (Read_history.read history) (Read_certificate.witness witness) then
        "refuted"
      else "unrefuted"
  | _ -> failwith "usage: validate, decide or refute; then MODEL HISTORY [CERTIFICATE]"

let () = print_endline (answer (List.tl (Array.to_list Sys.argv)))
