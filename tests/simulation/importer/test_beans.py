import pytest

from heritrixpy.heritrix.importer.java import properties
from tests.support.simulation import Web
from tests.support.web import page

BEANS = r"""<?xml version="1.0" encoding="UTF-8"?>
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:p="http://www.springframework.org/schema/p"
       xmlns:context="http://www.springframework.org/schema/context">
 <context:annotation-config/>
 <import resource="more.xml"/>
 <bean id="short" class="s.PropertyOverrideConfigurer"><property name="properties"><value>
# comment
metadata.operatorContactUrl = https\://library.example/bot
metadata.description: Councils, \
    2026
scope.rules[2].maxHops=4
warcWriter.prefix=KOM
nobody.home=1
 </value></property></bean>
 <bean id="long" class="s.PropertyOverrideConfigurer"><property name="properties"><props>
  <prop key="seeds.textSource.value">
# start here
http://a.example/
-http://a.example/private/
  </prop></props></property></bean>
 <bean id="metadata" class="o.CrawlMetadata">
  <property name="operatorContactUrl" value="[see above]"/>
  <property name="robotsPolicyName" value="robotsTxtOnly"/>
  <property name="userAgentTemplate" value="Mozilla/5.0 (compatible; kom +@OPERATOR_CONTACT_URL@)"/>
 </bean>
 <bean id="seeds" class="o.TextSeedModule"><property name="textSource">
  <bean class="o.ConfigString"><property name="value"><value/></property></bean></property></bean>
 <bean id="accept" class="o.SurtPrefixedDecideRule"><property name="surtsSource">
  <bean class="o.ConfigFile"><property name="path" value="more.txt"/></bean></property></bean>
 <bean id="scope" class="o.DecideRuleSequence"><property name="rules"><list>
  <bean class="o.RejectDecideRule"/>
  <ref bean="accept"/>
  <bean class="o.TooManyHopsDecideRule"/>
  <bean class="o.TransclusionDecideRule"/>
  <bean class="o.SurtPrefixedDecideRule" p:decision="REJECT" p:seedsAsSurtPrefixes="false"/>
  <bean class="o.MatchesListRegexDecideRule" p:decision="REJECT">
   <property name="regexList"><list><!-- none --></list></property></bean>
  <bean class="o.PathologicalPathDecideRule"/>
  <bean class="o.TooManyPathSegmentsDecideRule"/>
  <bean class="o.PrerequisiteAcceptDecideRule"/>
  <bean class="o.SchemeNotInSetDecideRule"/>
 </list></property></bean>
 <bean id="slow" abstract="true" class="o.FetchHTTP" p:soTimeoutMs="60000"/>
 <bean id="fetchHttp" parent="slow"><property name="maxFetchKBSec" value="100"/>
  <property name="httpProxyHost" value="proxy.example"/><property name="httpProxyPort" value="80"/>
  <property name="httpProxyUser" value="me"/><property name="httpProxyPassword" value="s3cret"/>
 </bean>
 <bean id="html" class="o.ExtractorHTML"/>
 <bean id="css" class="o.ExtractorCSS"/>
 <bean id="swf" class="o.ExtractorSWF"/>
 <bean id="warcWriter" class="o.WARCWriterChainProcessor"><property name="shouldProcessRule">
  <bean class="o.ContentTypeMatchesRegexDecideRule" p:decision="REJECT" p:regex="video/.*"/>
 </property></bean>
 <bean id="chain" class="o.FetchChain"><property name="processors"><list>
  <ref bean="fetchHttp"/><ref bean="html"/><ref bean="swf"/><ref bean="warcWriter"/>
 </list></property></bean>
 <bean id="disposition" class="o.DispositionProcessor"><property name="chain" ref="chain"/></bean>
 <bean id="frontier" class="o.BdbFrontier"><property name="self" ref="frontier"/></bean>
 <bean id="store" class="o.CredentialStore"><property name="credentials"><map>
  <entry key="one" value-ref="basic"/></map></property></bean>
 <bean id="basic" class="o.HttpAuthenticationCredential"
  p:domain="a.example:8080" p:login="me" p:password="s3cret"/>
 <bean id="polite" class="o.Sheet"><property name="map"><map>
  <entry key="disposition.minDelayMs" value="10000"/>
  <entry key="frontier.balanceReplenishAmount" value="20"/></map></property></bean>
 <bean id="small" class="o.Sheet"><property name="map"><map>
  <entry key="frontier.queueTotalBudget"><value>100</value></entry></map></property></bean>
 <bean id="spare" class="o.Sheet"/>
 <bean class="o.SurtPrefixesSheetAssociation">
  <property name="surtPrefixes"><list><value>
   http://(example,b,
  </value><value>http://(example,c,)/news/</value></list></property>
  <property name="targetSheetNames"><list><value>polite</value><value>small</value></list>
  </property>
 </bean>
</beans>"""


@pytest.fixture
def job(imported):
    return imported({"crawler-beans.cxml": BEANS, "more.txt": "+http://(example,b,\n"})


def test_settings(job):
    assert job.seeds == ["http://a.example/", "-http://(example,a,)/private/"]
    slow = {"politeness": {"min-delay-seconds": 10}}
    assert job.settings == {
        "format-version": 1,
        "operator": {"contact": "https://library.example/bot", "description": "Councils, 2026"},
        "scope": {
            "include": ["http://(example,b,"],
            "max-hops": 4,
            "max-trans-hops": 2,
        },
        "politeness": {
            "delay-factor": 5,
            "min-delay-seconds": 3,
            "max-delay-seconds": 30,
            "max-bytes-per-second": 102_400,
        },
        "robots": {"agent": "kom", "obey-meta": False},
        "fetch": {
            "user-agent": "Mozilla/5.0 (compatible; kom +https://library.example/bot)",
            "idle-timeout-seconds": 60,
        },
        "login": {"sites": [{"site": "http://a.example:8080", "user": "me", "password": "s3cret"}]},
        "network": {
            "proxy": "http://proxy.example:80",
            "proxy-user": "me",
            "proxy-password": "s3cret",
        },
        "extract": {"extractors": ["html"]},
        "archive": {
            "prefix": "KOM",
            "rules": [
                {"rule": "content-type-matches-regexp", "decision": "reject", "regexp": "video/.*"}
            ],
        },
        "frontier": {"canonicalize": ["lowercase", "strip-www", "strip-session-ids", "fix-query"]},
        "overrides": {
            "http://(example,b,": slow | {"limits": {"max-host-documents": 100}},
            "http://(example,c,)/news/": slow,
        },
    }


def test_what_is_left(job):
    sheets = "sheet polite, sheet small: "
    assert set(job.left) == {
        *("<import> at line 6", "nobody.home", "spare", "css", "swf"),
        *(sheets + "frontier/balanceReplenishAmount", sheets + "limits.max-host-documents"),
    }
    assert "s3cret" not in job.output


def test_it_crawls(job):
    web = Web({"http://a.example/": page("/private/x", "//b.example/", "//c.example/")})
    web.crawl(job.path)
    assert {url for url in web.urls if "robots" not in url} == {
        "http://a.example/",
        "http://b.example/",
    }
    assert (web.gaps("a.example")[0], web.gaps("b.example")[0]) == (3, 10)


def test_properties():
    text = "! no\r\na\\ b = c\\\\\r\nd:\\u00e9\\\r\n  f\\ng\r\nlone\r\n# x \\\r\nh i=j"
    assert dict(properties(text)) == {"a b": "c\\", "d": "éf\ng", "lone": "", "h": "i=j"}
