"""Words that turn up in prompts whatever the subject, so that matching one says little."""

from claude_memory.text import terms

# Words of any conversation, and of any instruction.
FILLER = frozenset(
    terms.stems(
        """able actually add again ago ahead allow almost along already always another anyone anything anyway apply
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
    someone something sometimes sorry sort specific start step still stop stuff sure take talk team tell thank
    thing think though thought three time today together told top try turn two understand unless use useful using
    via wait want way week well went whatever whether whole within without work worth write wrong yeah year yes
    yesterday yet""".split()
    )
)
# Words of any programming task.
TECHNICAL = frozenset(
    terms.stems(
        """access action api app application argument base behavior block branch bug build button class click client
    code command comment component config configuration content context copy custom data date default define delete
    description design detail developer development directory display doc document edit element empty environment
    error event fail failure feature field file flag flow folder form format function generate group handle help
    implement import information input install item key large level library line link list load local log logic
    manage message method mode model module name note object operation option order output package page parameter
    pass path pattern performance practice print process production project property read record reference remove
    replace repo report request response result return review rule save screen script search section send server
    service setting setup share single size source standard state status store string structure style support
    system table task test text tool type update user value variable version view""".split()
    )
)
