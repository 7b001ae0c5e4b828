"""Parts of a Heritrix 3 crawler-beans.cxml."""

import re

import pytest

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


A, B = "http://a.example/", "http://b.example/"


def bean(kind, inner="", id="", **properties):
    settings = "".join(f'<property name="{it}" value="{properties[it]}"/>' for it in properties)
    return f'<bean id="{id}" class="x.{kind}">{inner}{settings}</bean>'


def held(name, *items):
    return f'<property name="{name}"><list>{"".join(items)}</list></property>'


def rule(kind, inner="", **properties):
    return bean(f"{kind}DecideRule", inner, **properties)


def writer(kind, *rules, **properties):
    sequence = bean("DecideRuleSequence", held("rules", *rules))
    return bean(kind, f'<property name="shouldProcessRule">{sequence}</property>', **properties)


REJECT, ACCEPT, SURTS = rule("Reject"), rule("Accept"), rule("SurtPrefixed")
USUAL = [REJECT, SURTS, *map(rule, ("TooManyHops", "Transclusion", "PathologicalPath"))]
USUAL += map(rule, ("TooManyPathSegments", "PrerequisiteAccept", "SchemeNotInSet"))
HTML, WARC = bean("ExtractorHTML"), bean("WARCWriterProcessor")


def beans(*more, rules=USUAL, processors=(HTML, WARC), seeds=A, scope="DecideRuleSequence"):
    source = f'<property name="textSource">{bean("ConfigFile", path="seeds.txt")}</property>'
    parts = [
        bean("TextSeedModule", source, "seeds"),
        bean(scope, held("rules", *rules), "scope"),
        bean("FetchChain", held("processors", *processors), "fetchProcessors"),
    ]
    return {"crawler-beans.cxml": f"<beans>{''.join([*parts, *more])}</beans>", "seeds.txt": seeds}


def has_placeholder(job):
    return re.search(r"[#$%]\{", (job.path / "job.toml").read_text() + "".join(job.seeds))
