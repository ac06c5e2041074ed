import { stemmer } from "stemmer"
import { words } from "./terms.ts"

// Each line is what people say, then what APIs call it. A line without a colon holds words that stand for each other.
const actions = `
make, new, start, open, file, raise, register, book, draft, spin up, launch, provision, build, log, record, generate, hire, onboard: create add
put, include, attach, enroll, sign up, join, give, append, insert: add assign
change, edit, modify, rename, correct, fix, adjust, switch, move, reschedule, postpone, bump, raise, lower, increase, decrease, extend, mark, swap: update
erase, drop, destroy, discard, wipe, scrap, trash, tear down, forget, purge, clear, unsend, retract, call off: delete remove
kick, take off, take out, take away, eject, unlink, disconnect: remove detach unassign
call off, abort, withdraw, void, stop: cancel
finish, hang up, halt, kill, quit, wrap up, shut down: end stop terminate close
turn on, switch on, allow, activate: enable
turn off, switch off, suspend, deactivate: disable
hold, freeze, suspend: pause lock
continue, unfreeze, restart: resume
restart, reboot
undo, bring back, get back, undelete, roll back, revert, recover: restore recover rollback
duplicate, clone, copy, replicate
bigger, smaller, larger, grow, shrink, enlarge, upgrade, downgrade: resize scale
hand, hand over, give, delegate, reassign: assign transfer
look for, look up, find, filter, matching: search
fetch, save, grab, printable, print: download export
bulk, batch, many, several, multiple
tell, say, announce, notify, write, reply, answer: send message comment
accept, approve, admit, let in, sign off
decline, reject, deny, refuse, turn down
check, verify, validate, confirm
try, trial, preview, dry run: test
run, trigger, execute, kick off, fire, invoke: start run trigger
again, redo, rerun, resend: retry
go live, release, ship: publish release deploy
later, tomorrow, upcoming, plan, planned: schedule
follow, watch, subscribe, notified
opt out, unfollow: unsubscribe
ban, block, blacklist, blocklist, denylist
bookmark, favorite, favourite, star, pin
sign in, log in, signin, logon: login session authenticate
sign out, log out, signout: logout session revoke
sign up, signup, enroll, rsvp: register registration subscribe
rotate, renew, refresh, regenerate, reset
reverse, undo: void cancel delete
another one, just like: duplicate copy
combine, consolidate: merge
retire, hide, shelve: archive
share, grant, access, allowed: permission collaborator share access
`
const things = `
people, person, someone, somebody, everyone, everybody, anyone, who: user member
colleague, coworker, teammate, staff, employee, worker: user member collaborator employee
client, buyer, shopper, customer
subscriber, contact, member, recipient
attendee, participant, guest, attended, joined
me, my, myself, mine: current authenticated self
company, business, org, workspace, tenant: organization account
team, group
supplier, vendor, lead, prospect: contact vendor
website, web site, homepage: site
estimate, quotation, offer: quote
shop, store, branch, site, office: location store
bug, ticket, issue, problem
task, todo, job
remark, feedback, said, discuss, note, reply: comment note
chat, channel, room, thread: conversation channel
mail, email, newsletter: email message campaign
text, sms: message sms
call, conference, appointment, meeting, booking
reservation, appointment, slot: booking availability
photo, picture, pic, image, logo, avatar, icon
document, doc, attachment, file
folder, directory
video, recording, replay
survey, poll, questionnaire
tag, label
category, kind, type, sort
preference, option, config, configuration, setting
stat, statistic, analytics, metric, performance, how many, how well: report statistic metric summary count
history, happened, who changed, audit, activity, timeline: event log activity history
past, previous, finished, ended, earlier
detail, info, information
state, status, progress, health
alarm, alert, warn, warning, notification: alert notification
callback, hook, webhook
credential, secret, password, token, key
right, privilege, role, permission
quota, limit, allowance
space, capacity: storage size usage
entry, response, submission
output: log
money, fund, owe, credit: balance payment
bill, invoice, receipt, statement
cost, spend, spent, fee, expense: price billing charge usage
pay, charge, payment, transaction
money back, reimburse, repay: refund
chargeback: dispute
voucher, promo, discount, coupon
purchase, sale, bought, sold: order
product, item, goods, merchandise
stock, inventory
basket, cart
membership, recurring, plan, subscription
delivery, parcel, shipping: shipment fulfillment
machine, vm, server, instance, host, node
disk, drive, storage, volume
backup, snapshot
datacenter, data center, region, zone
dns, hostname, domain
ssl, tls, https, cert: certificate
db: database
repo: repository
app: application
env: environment
var: variable
auth: authentication authorization
admin: administrator
msg: message
cpu, memory, ram, bandwidth, traffic: metric usage
visit, visitor, hit: view traffic
layout, template, theme
`

const stemsIn = (text: string) => words(text).map(stemmer)

/** The stems that an API may use, by the stems of a word or of a phrase of two. */
const lexicon = new Map<string, string[]>()
for (const line of `${actions}${things}`.split("\n").filter(Boolean)) {
  const [said = "", called] = line.split(": ")
  const phrases = said.split(", ").map((phrase) => stemsIn(phrase).join(" "))
  const meant = called ? stemsIn(called) : phrases
  for (const phrase of phrases) lexicon.set(phrase, [...(lexicon.get(phrase) ?? []), ...meant])
}

/** These may stand a few words after their verb, as in "turn the alarm off". */
const particles = new Set(stemsIn("up down off out back away over"))
const particleReach = 5

/** For each stem of a query, what an API may call it. A phrase overrules its first word. */
export function synonymsIn(query: string): Map<string, string[]> {
  const stems = stemsIn(query)
  return new Map(
    stems.map((stem, at) => {
      const ofPhrases = stems
        .slice(at + 1, at + 1 + particleReach)
        .filter((next, gap) => gap === 0 || particles.has(next))
        .flatMap((next) => lexicon.get(`${stem} ${next}`) ?? [])
      return [stem, ofPhrases.length > 0 ? ofPhrases : (lexicon.get(stem) ?? [])]
    }),
  )
}
