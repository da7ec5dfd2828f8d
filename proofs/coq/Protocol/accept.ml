(* Feeds protocol logs to the extracted [follow].

   The input file has one line `log F` for each log, and then one line for each of its entries: a
   constructor of Acceptor.v and its arguments. A list is its length and its items, and an option
   is a list. The output is one JSON object for each log. *)
module A = Acceptor

let words = ref []

let word () =
  match !words with
  | next :: rest -> words := rest; next
  | [] -> failwith "the line ends early"

let rec to_nat i = if i <= 0 then A.O else A.S (to_nat (i - 1))
let rec to_positive i =
  if i = 1 then A.XH else if i mod 2 = 0 then A.XO (to_positive (i / 2)) else A.XI (to_positive (i / 2))
let rec of_positive = function
  | A.XH -> 1 | A.XO p -> 2 * of_positive p | A.XI p -> 2 * of_positive p + 1
let of_n = function A.N0 -> 0 | A.Npos p -> of_positive p

let int () = match int_of_string (word ()) with i when i >= 0 -> i | _ -> failwith "a negative number"
let nat () = to_nat (int ())
let n () = match int () with 0 -> A.N0 | i -> A.Npos (to_positive i)
let bool () = int () = 1

(* OCaml leaves the order of arguments open, so every read is sequenced by a [let]. *)
let pair first second () = let x = first () in let y = second () in (x, y)
let list item () =
  let rec read count = if count = 0 then [] else let x = item () in x :: read (count - 1) in
  read (int ())
let option item () =
  match list item () with [] -> None | [x] -> Some x | _ -> failwith "an option of several items"
let nats = pair nat nat

let io () =
  match word () with
  | "read" -> A.IoRead (n ())
  | "write" ->
      let k, v = pair n n () in
      let fua, preflush = pair bool bool () in
      A.IoWrite (k, v, fua, preflush)
  | "flush" -> A.IoFlush
  | other -> failwith ("no request " ^ other)

let recovery_action = function
  | "MatchA" ->
      let b, members = pair nat (list nat) () in
      let primary, leader = nats () in
      A.MatchA (b, { A.members = A.node_set members; primary; leader })
  | "MatchB" -> A.MatchB (nat ())
  | "P1a" -> A.P1a (nat ())
  | "P1b" -> let node, b = nats () in A.P1b (node, b)
  | "Reconfig" ->
      let b, quorum = pair nat (list nat) () in
      A.Reconfig (b, A.node_set quorum, option nat ())
  | "Join" -> let node, b = nats () in A.Join (node, b)
  | "Serve" -> A.Serve (nat ())
  | "Collect" -> A.Collect (nat ())
  | "Replicate" -> let node, b = nats () in A.Replicate (node, b)
  | "Stop" -> A.Stop (nat ())
  | "Record" -> A.RecordStop (nat ())
  | "Halt" -> let node, b = nats () in A.Halt (node, b)
  | "Crash" -> A.CrashNode (nat ())
  | other -> failwith ("no action " ^ other)

let action () =
  match word () with
  | "Invoke" -> let b, slot = nats () in A.InvokeIo (b, slot, io ())
  | "Probe" -> A.Probe (nat ())
  | "Execute" -> let p, slot = nats () in A.Execute (p, slot)
  | "Respond" -> let p, slot = nats () in A.RespondIo (p, slot)
  | "Tamper" -> let node, (k, page) = pair nat (pair n n) () in A.Tamper (node, k, page)
  | other -> A.Recover (recovery_action other)

let entry = function
  | "Do" -> A.Do (action ())
  | "Heard" -> let p, acks = pair nat (list nats) () in A.Heard (p, acks, action ())
  | "HasRole" -> let node, is_primary = pair nat bool () in A.HasRole (node, is_primary, nat ())
  | "HasCopy" -> let node, (b, i) = pair nat nats () in A.HasCopy (node, b, i)
  | "HasAnswered" -> let (node, asked), (b, i) = pair nats nats () in A.HasAnswered (node, asked, b, i)
  | "HasSource" -> let started, (b, i) = pair nat nats () in A.HasSource (started, b, i)
  | "HasPrior" -> let b, ballots = pair nat (list nat) () in A.HasPrior (b, ballots)
  | "HasTaken" -> let node, payload = pair nat (option (pair n n)) () in A.HasTaken (node, payload)
  | "HasResult" -> let p, slot = nats () in A.HasResult (p, slot, option n ())
  | other -> failwith ("no entry " ^ other)

let value = function A.Same (A.Value v) -> of_n v | _ -> failwith "the system has no such data"

let event = function
  | A.Invoke (id, request) ->
      Printf.sprintf {|{"type":"invoke","id":%d,%s}|} (of_n id)
        (match request with
         | A.ReadRequest (k, _) -> Printf.sprintf {|"op":"read","block":%d|} (of_n k)
         | A.WriteRequest (k, _, data, fua, preflush) ->
             Printf.sprintf {|"op":"write","block":%d,"value":%d,"flags":[%s]|} (of_n k) (value data)
               (String.concat "," ((if fua then [{|"fua"|}] else [])
                                   @ if preflush then [{|"preflush"|}] else []))
         | A.FlushRequest -> {|"op":"flush"|})
  | A.Respond (id, data) -> Printf.sprintf {|{"type":"ok","id":%d,"value":%d}|} (of_n id) (value data)
  | A.Failed id -> Printf.sprintf {|{"type":"fail","id":%d}|} (of_n id)
  | A.Crash -> {|{"type":"crash"}|}

(* How many entries were followed, and the false guards of the next. *)
let judge (f, entries) =
  let settings = A.logged_settings f in
  let rec go count world = function
    | [] -> (count, [], world)
    | next :: rest -> (
        match A.follow settings world next with
        | Some world -> go (count + 1) world rest
        | None -> (count, A.refusals settings world.A.state_of next, world))
  in
  let count, guards, world = go 0 (A.initial_world settings) (List.rev entries) in
  let quoted name = Printf.sprintf "%S" (String.of_seq (List.to_seq name)) in
  Printf.printf {|{"followed":%d,"guards":[%s],"history":[%s]}|} count
    (String.concat "," (List.map quoted guards))
    (String.concat "," (List.rev (List.rev_map event world.A.observed.A.seen_events)));
  print_newline ()

let () =
  let input = open_in Sys.argv.(1) in
  let rec read number current =
    match input_line input with
    | exception End_of_file -> Option.iter judge current
    | line ->
        words := String.split_on_char ' ' line;
        let next =
          try
            let next =
              match (word (), current) with
              | "log", _ -> Option.iter judge current; (nat (), [])
              | name, Some (f, entries) -> (f, entry name :: entries)
              | _, None -> failwith "an entry before any log"
            in
            if !words <> [] then failwith "words are left over" else next
          with Failure cause -> Printf.eprintf "line %d: %s\n" number cause; exit 2
        in
        read (number + 1) (Some next)
  in
  read 1 None
