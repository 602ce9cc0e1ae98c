"""Two sets of stemmed words that turn up in prompts whatever the subject, so that a match on them says little."""

from claude_memory.text import terms

# Words of any conversation, and of any instruction.
_FILLER = """able actually add again ago ahead allow almost along already always another anyone anything anyway apply
    appropriate around ask avoid away back bad basically begin behind best better between big bit break bring call
    care case certain change check clean clear come common complete consider consistent continue correct couple
    create current day decide different directly done down easy either else end enough ensure entire especially etc
    even ever every everything exactly example exist expect explain far favor feel few find fine finish first fix
    follow full general get give go goes going good got great guess half hand happen hard having help hey high hour
    however idea important include inside instead issue keep kind know last later leave less let like little long
    look lot made main make many matter may maybe mean mind minute moment morning move much multiple must necessary
    need never new next nice nothing now number off often ok okay old one open over part people per place please
    point possible prefer pretty probably problem proper provide put quick quite rather real really reason relevant
    remember require rest right run said same say second see seem set several short show side simple since small
    someone something sometimes sorry sort specific start step still stop stuff sure take talk team tell thank thing
    think though thought three time today together told top try turn two understand unless use useful using via wait
    want way week well went whatever whether whole within without work worth write wrong yeah year yes yesterday yet"""
# Ordinary English, and words of any programming task. What is in neither list is likely a name or a term of art.
_ORDINARY = """above accept access account across act action active actual address admin advance affect age agree alone
    amount answer api app appear application approach area argument arrive assume attach attempt author automatic
    available average aware bar base basic become behavior below benefit black blank block blue board body book
    border bottom box branch brief broken browser bug build business busy button buy card careful carry catch cause
    center chain chance character charge chart choice choose claim class click client close code collect color
    column combine command comment company compare complex component concern condition config configuration confirm
    confuse connect contain content context control convert copy core cost count course cover cross custom customer
    cut dark data date dead deal decision deep default define delete demo depend describe description design detail
    determine developer development die difficult direction directory discuss display doc document draft draw drive
    drop due duplicate early edit effect effort element email empty enable engineer enter environment equal error
    essential event exact except excess expand experience expose express extend external extra face fact fail
    failure fall fast feature field figure file fill final fit flag flat flow focus folder force forget form format
    forward free fresh friday front function future gap generate goal green group grow guide handle hang head header
    heavy hide history hit hold home hope huge human identify ignore image immediately impact implement import
    improve increase indicate individual information initial input insert install instruction intend interest
    internal introduce involve item job join jump key label lack land language large late layer lead learn level
    library life light limit line link list live load local location log logic logo lose low machine maintain major
    manage manual map mark match material maximum measure meet member mention mess message method middle minimum
    minor miss mistake mix mode model modern module monday money monitor month name natural near night normal note
    notice object obvious occur offer operation option order original output outside overall package page pair
    parameter pass paste path pattern pay perform performance period person phase phone pick picture piece plain
    plan play plus position post potential power practice prepare present press pretend prevent previous price
    primary print prior priority process produce product production program progress project promise property
    protect public pull purpose push quality question raise random range rate reach read ready receive recent
    recommend record red reduce refer reference regular relate release rely remain remove rename repeat replace repo
    report represent request resolve resource respect response result return review role room round row rule safe
    sale save scope screen script search section select send sense separate serve server service setting setup shape
    share ship shop sign similar single sit site size skip slow solution solve sound source space special speed
    spend split spot stage stand standard state status stay stick store story straight string strong structure style
    subject submit success suggest suite summary support suppose switch system table target task technical term test
    text title tool total touch track treat trouble true trust type typical unexpected unique update user usual
    valid value variable various version view visible walk warn watch web white wide window wonder word world worry
    wrap zero"""

FILLER = frozenset(terms.stems(_FILLER.split()))
ORDINARY = frozenset(terms.stems(_ORDINARY.split()))
